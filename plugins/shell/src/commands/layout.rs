//! Commands that move text to columns.

use unicode_width::UnicodeWidthStr;

use super::call::{Call, Outcome, is_blank, size, unsupported, whole_lines};

pub fn fold(call: &mut Call) -> Outcome {
    let width = Some(call.number("w")?.unwrap_or(80))
        .filter(|it| *it > 0)
        .ok_or("invalid number of columns: '0'")?;
    let (in_bytes, at_spaces) = (call.has("b"), call.has("s"));
    let advance = |column: usize, byte: &u8| match byte {
        _ if in_bytes => column + 1,
        8 => column.saturating_sub(1),
        b'\r' => 0,
        b'\t' => column / 8 * 8 + 8,
        _ => column + 1,
    };
    call.each_input(&mut |call, _, content| {
        let (mut start, mut column) = (0, 0);
        for (at, byte) in content.iter().enumerate() {
            while *byte != b'\n' && advance(column, byte) > width && start < at {
                let space = content[start..at].iter().rposition(is_blank).filter(|_| at_spaces);
                let end = space.map_or(at, |space| start + space + 1);
                call.record(&content[start..end], b'\n');
                (start, column) = (end, content[end..at].iter().fold(0, advance));
            }
            column = advance(column, byte);
            if *byte == b'\n' {
                call.print(&content[start..=at]);
                (start, column) = (at + 1, 0);
            }
        }
        call.print(&content[start..]);
        Ok(())
    })
}

struct TabStops(Vec<usize>);

impl TabStops {
    fn given(call: &Call) -> Outcome<Self> {
        let list = if call.has("t") { call.values("t").join(",") } else { "8".into() };
        let stops = list.split([',', ' ']).map(size).collect::<Outcome<Vec<_>>>()?;
        match stops[0] > 0 && stops.is_sorted_by(|a, b| a < b) {
            true => Ok(Self(stops)),
            false => Err("tab sizes must be ascending, and not 0".into()),
        }
    }

    fn after(&self, column: usize) -> Option<usize> {
        match self.0[..] {
            [every] => Some(column / every * every + every),
            _ => self.0.iter().copied().find(|stop| *stop > column),
        }
    }
}

pub fn expand(call: &mut Call) -> Outcome {
    let (stops, only_initial) = (TabStops::given(call)?, call.has("i"));
    call.each_input(&mut |call, _, content| {
        for line in whole_lines(content, b'\n') {
            let (mut column, mut converts) = (0, true);
            for &byte in line {
                if byte == b'\t' && converts {
                    let next = stops.after(column).unwrap_or(column + 1);
                    call.print(&vec![b' '; next - column]);
                    column = next;
                } else {
                    call.out.push(byte);
                    column = if byte == 8 { column.saturating_sub(1) } else { column + 1 };
                    converts &= !only_initial || byte == b' ';
                }
            }
        }
        Ok(())
    })
}

pub fn unexpand(call: &mut Call) -> Outcome {
    let stops = TabStops::given(call)?;
    let everywhere = (call.has("a") || call.has("t")) && !call.has("first-only");
    call.each_input(&mut |call, _, content| {
        for line in whole_lines(content, b'\n') {
            let mut column = 0;
            for (index, run) in line.chunk_by(|a, b| is_blank(a) && is_blank(b)).enumerate() {
                if !is_blank(&run[0]) || index > 0 && !everywhere {
                    call.print(run);
                    column = if run == [8] { column.max(1) - 1 } else { column + 1 };
                    continue;
                }
                let step =
                    |at, byte: &u8| stops.after(at).filter(|_| *byte == b'\t').unwrap_or(at + 1);
                let end = run.iter().fold(column, step);
                // A lone space stays one, even if it ends at a stop.
                while let Some(stop) =
                    stops.after(column).filter(|it| *it <= end && (run != b" " || index == 0))
                {
                    call.out.push(b'\t');
                    column = stop;
                }
                call.print(&run[run.len().saturating_sub(end - column)..]);
                column = end;
            }
        }
        Ok(())
    })
}

pub fn column(call: &mut Call) -> Outcome {
    let mut text = String::new();
    call.each_input(&mut |_, _, content| {
        for chunk in content.utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
        }
        text.push('\n');
        Ok(())
    })?;
    let lines: Vec<_> = text.split('\n').filter(|line| !line.trim().is_empty()).collect();
    let width =
        |cell: &str| cell.width() - cell.matches(char::is_control).count().min(cell.width());
    if !call.has("t") {
        if call.has("s") || call.has("o") {
            return Err(unsupported("-s or -o without -t"));
        }
        let cell = lines.iter().map(|line| width(line)).max().unwrap_or(0) / 8 * 8 + 8;
        let rows = lines.len().div_ceil((call.number("c")?.unwrap_or(80) / cell).max(1));
        for row in 0..rows {
            let mut cells = lines[row..].iter().step_by(rows).peekable();
            while let Some(text) = cells.next() {
                call.print(text.as_bytes());
                call.print(&if cells.peek().is_some() {
                    vec![b'\t'; cell / 8 - width(text) / 8]
                } else {
                    vec![b'\n']
                });
            }
        }
        return Ok(());
    }
    let rows: Vec<Vec<&str>> = lines
        .iter()
        .map(|line| match call.value("s") {
            Some(separators) => line.split(|c| separators.contains(c)).collect(),
            None => line.split([' ', '\t']).filter(|cell| !cell.is_empty()).collect(),
        })
        .collect();
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for row in &rows {
        row.iter().zip(&mut widths).for_each(|(cell, widest)| *widest = width(cell).max(*widest));
    }
    let glue = call.value("o").unwrap_or("  ").to_owned();
    for row in rows {
        let cells: Vec<_> = (0..widths.len())
            .map(|at| {
                let cell = row.get(at).copied().unwrap_or_default();
                cell.to_owned()
                    + &" ".repeat(if at + 1 < widths.len() { widths[at] - width(cell) } else { 0 })
            })
            .collect();
        call.say(&cells.join(&glue));
    }
    Ok(())
}
