//! Old spellings that `getopt` cannot read, put into ones that it can.

fn is_number(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

pub fn modernise(command: &str, words: &[String]) -> Vec<String> {
    let mut words = words.to_vec();
    let first = words.first().cloned().unwrap_or_default();
    match command {
        // `head -5`
        "head" | "tail" | "split" | "fold" | "expand" | "unexpand" | "strings" | "fmt" => {
            let flag = match command {
                "split" => "-l",
                "fold" | "fmt" => "-w",
                "expand" | "unexpand" => "-t",
                _ => "-n",
            };
            for at in 0..words.len() {
                let is_value =
                    at > 0 && matches!(&*words[at - 1], "-n" | "-c" | "--lines" | "--bytes" | "--");
                if !is_value && words[at].strip_prefix('-').is_some_and(is_number) {
                    words[at] = format!("{flag}{}", &words[at][1..]);
                }
            }
            if command == "tail"
                && words.len() < 3
                && first.strip_prefix('+').is_some_and(is_number)
            {
                words[0] = format!("-n{first}");
            }
        }
        // `seq -1 5` and `chmod -x f` have operands that start with a dash.
        "seq" | "chmod" => {
            let is_operand = |word: &str| match (command, word.strip_prefix('-')) {
                ("seq", Some(rest)) => is_number(rest) || rest.starts_with('.'),
                ("seq", None) => is_number(word),
                (_, rest) => {
                    rest.is_some_and(|rest| rest.starts_with(['r', 'w', 'x', 'X', 's', 't']))
                }
            };
            let is_value = |at: usize| at > 0 && matches!(&*words[at - 1], "-s" | "-f" | "--");
            let found = (0..words.len()).find(|&at| is_operand(&words[at]) && !is_value(at));
            if let Some(at) = found.filter(|_| !words.iter().any(|it| it == "--")) {
                words.insert(at, "--".into());
            }
        }
        // `tar czf a.tgz`: the letters' values follow, in their order.
        "tar" if !first.is_empty() && !first.starts_with('-') => {
            let mut rest = words.split_off(1).into_iter();
            words.clear();
            for letter in first.chars() {
                words.push(format!("-{letter}"));
                words.extend("fCTX".contains(letter).then(|| rest.next()).flatten());
            }
            words.extend(rest);
        }
        // `zip a.zip . -x '*.o' '*.a'`: all names up to the next flag are patterns.
        "zip" | "unzip" => {
            let mut flag = None;
            for word in std::mem::take(&mut words) {
                match (word.as_str(), &flag) {
                    ("-x" | "-i", _) => flag = Some(word),
                    (_, Some(flag)) if !word.starts_with('-') => words.extend([flag.clone(), word]),
                    _ => {
                        flag = None;
                        words.push(word);
                    }
                }
            }
        }
        "xxd" => words
            .iter_mut()
            .filter(|it| matches!(&***it, "-ps" | "-plain"))
            .for_each(|it| *it = "-p".into()),
        _ => {}
    }
    words
}
