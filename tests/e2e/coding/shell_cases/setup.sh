# Makes the inputs, and in tree/ what each case starts with.
set -e
mkdir inputs tree
cd inputs
printf 'pear 10\tx\nApple 9\ty\n\n  fig 2.5\tcafé\npear 10\tx\npear 10\tx\nkiwi,-3\n' >lf
sed 's/$/\r/' lf >crlf
head -c -1 lf >unended
iconv -f utf-8 -t latin1 lf >latin1
printf 'pear\0\1\377\376 1\n\200\n\364\217\272\200\357\277\275\tz\r\n\303' >binary
: >empty
echo 'yes | head -2' >endless.sh
seq 12000 | sed 's/.*/& pear é/' >large
cd ../tree
mkdir -p d/e
seq 20 >a
seq 20 | sed '3d; s/^17$/x/' >b
printf 'x\r\ny\r\nz\r\n' >d/crlf
printf 'pin \357\277\275\n' >d/e/t.ts
printf 'a 1\nb 2\nd 4\n' >j
printf 'a x\nb y\nb w\nc z\n' >k
printf '#!/bin/bash\necho ran\n' >s
chmod 755 s
ln -s a l
touch -d '2020-02-03 04:05:06' a b j k s d/crlf d/e/t.ts d/e d
touch -d '2021-02-03 04:05:06' b
cd ..
zip -qr inputs/real.zip tree/d tree/s
tar czf inputs/real.tgz tree
