def __without($paths):
  if $paths == [] or . == null then .
  elif any($paths[]; . == []) then null
  else length as $length
    | def place: if type == "number" then floor | if . < 0 then . + $length end end;
      ($paths | map([.[0] | place] + .[1:])) as $paths
    | reduce ($paths | map(select(length > 1)) | group_by(.[0])[]) as $group (.;
        $group[0][0] as $key
        | if ($key | type == "number" and . < 0) or .[$key] == null then .
          else .[$key] |= __without($group | map(.[1:])) end)
    | (reduce ($paths[] | select(length == 1)[0]
        | if type == "object" then . as $slice | [range($length)][$slice.start:$slice.end][] end
      ) as $key ({}; .[$key | tostring] = true)) as $gone
    | if type == "object" then with_entries(select($gone[.key] | not))
      else . as $all | [range($length) | select($gone[tostring] | not) | $all[.]] end
  end;
def delpaths($paths): __without($paths);
def del(f): __without([path(f)]);
def __update(p; f):
  "\u0000gone" as $gone
  | [path(p)] as $paths
  | (p |= first(f, $gone))
  | . as $new | __without([$paths[] | . as $path | select((try ($new | getpath($path)) catch null) == $gone)]);
