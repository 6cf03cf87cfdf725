//! A command-line program that knows nothing of toolyard.

use std::{env, fs, io};

fn main() -> io::Result<()> {
    let arguments: Vec<_> = env::args().collect();
    match arguments.iter().skip(1).map(String::as_str).collect::<Vec<_>>()[..] {
        ["cat", path] => print!("{}", fs::read_to_string(path)?),
        ["save", path, ref rest @ ..] => {
            fs::write(path, io::read_to_string(io::stdin())?)?;
            if rest == ["then-fail"] {
                println!("saved");
                return Err(io::Error::other("no luck"));
            }
        }
        ["binary"] => io::Write::write_all(&mut io::stdout(), b"\xff\n")?,
        ["flood"] => loop {
            println!("{:1000}", "");
        },
        ["spin"] => loop {
            std::hint::spin_loop();
        },
        _ => {
            println!("{}", arguments.join("|"));
            eprintln!("a warning");
        }
    }
    Ok(())
}
