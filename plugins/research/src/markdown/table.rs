//! Tables, with every cell in its column.

use htmd::node::Node;

use super::{Converter, append, block, code, element};
use crate::html;

/// Spans can make a small table huge. One with more places than this is given cell by cell.
const MOST_PLACES: usize = 200_000;

/// A cell that spans several places is repeated in each, unless it is longer than this.
const LONGEST_REPEAT: usize = 120;

struct Row<'a> {
    cells: Vec<Node<'a>>,
    /// How many rows of its `<thead>` or `<tbody>` are left, counting this one.
    rows_left: usize,
    is_heading: bool,
}

pub fn convert(converter: &Converter, table: &Node<'_>) -> String {
    let mut text = String::new();
    for caption in html::children(table).filter(|node| node.tag_name() == Some("caption")) {
        append(&mut text, &block(&converter.blocks(&caption)));
    }
    let rows = rows(table);
    match (!is_layout(table, &rows)).then(|| places(&rows)).flatten() {
        Some(places) => append(&mut text, &block(&grid(converter, &rows, &places))),
        None => {
            let cells = rows.iter().flat_map(|row| &row.cells);
            for cell in cells.filter(|cell| !is_gutter(cell)) {
                append(&mut text, &converter.convert(cell));
            }
        }
    }
    block(&text)
}

fn has_role(node: &Node<'_>, roles: &[&str]) -> bool {
    node.attr("role").is_some_and(|role| roles.contains(&&*role))
}

pub fn has_cell_role(node: &Node<'_>) -> bool {
    has_role(node, &["cell", "gridcell", "columnheader", "rowheader"])
}

/// A table of `<div>`s and the like, which has all its text in its cells.
pub fn is_made_of_roles(node: &Node<'_>) -> bool {
    let size = |node: &Node<'_>| html::text(node).replace(' ', "").len();
    has_role(node, &["table", "grid", "treegrid"])
        && size(node) > 0
        && rows_by_role(node).iter().flat_map(|row| &row.cells).map(size).sum::<usize>()
            == size(node)
}

fn rows_by_role<'a>(table: &Node<'a>) -> Vec<Row<'a>> {
    let mut rows = Vec::new();
    for (row, _) in html::descendants(table).filter(|(it, _)| has_role(it, &["row"])) {
        let cells: Vec<_> = html::children(&row).filter(has_cell_role).collect();
        let is_heading = cells.iter().all(|cell| has_role(cell, &["columnheader"]));
        rows.push(Row { cells, rows_left: 0, is_heading });
    }
    rows.iter_mut().rev().zip(1..).for_each(|(row, left)| row.rows_left = left);
    rows
}

fn rows<'a>(table: &Node<'a>) -> Vec<Row<'a>> {
    if table.tag_name() != Some("table") {
        return rows_by_role(table);
    }
    let is = |node: &Node<'_>, tags: &[&str]| node.tag_name().is_some_and(|it| tags.contains(&it));
    let mut rows = Vec::new();
    for kind in ["thead", "tbody", "tfoot"] {
        for group in html::children(table).filter(|node| is(node, &[kind])) {
            let own: Vec<_> = html::children(&group).filter(|node| is(node, &["tr"])).collect();
            for (index, row) in own.iter().enumerate() {
                let cells: Vec<_> =
                    html::children(row).filter(|it| is(it, &["td", "th"])).collect();
                // The corner above a column of row headings is often an empty `<td>`.
                let is_title = |(column, cell): (usize, &Node<'_>)| {
                    is(cell, &["th"])
                        || column == 0 && cells.len() > 1 && html::text(cell).is_empty()
                };
                let is_heading = kind == "thead" || cells.iter().enumerate().all(is_title);
                rows.push(Row { cells, rows_left: own.len() - index, is_heading });
            }
        }
    }
    rows
}

/// Whether the table only arranges things on the page, or holds what no Markdown cell can.
fn is_layout(table: &Node<'_>, rows: &[Row]) -> bool {
    has_role(table, &["presentation", "none"])
        || html::by_tag(table, "table").next().is_some()
        || rows.iter().all(|row| row.cells.len() < 2)
        || (rows.len() == 1 || rows.iter().flat_map(|row| &row.cells).any(is_gutter))
            && html::by_tag(table, "pre").next().is_some()
}

/// The column of line numbers beside a listing.
fn is_gutter(cell: &Node<'_>) -> bool {
    code::is_line_numbers(cell) && html::text(cell).chars().all(|c| c.is_ascii_digit() || c == ' ')
}

/// For each place of the table, the row and the index of the cell that covers it.
type Places = Vec<Vec<Option<(usize, usize)>>>;

fn places(rows: &[Row]) -> Option<Places> {
    let (mut places, mut size): (Places, _) = (vec![Vec::new(); rows.len()], 0);
    for (top, row) in rows.iter().enumerate() {
        let mut left = 0;
        for (index, cell) in row.cells.iter().enumerate() {
            let span = |names: [&str; 2]| {
                names.iter().find_map(|name| cell.attr(name)?.trim().parse().ok()).unwrap_or(1)
            };
            let width = span(["colspan", "aria-colspan"]).clamp(1, 1000);
            let height = match span(["rowspan", "aria-rowspan"]) {
                0 => row.rows_left,
                height => row.rows_left.min(height),
            };
            left += places[top].iter().skip(left).take_while(|place| place.is_some()).count();
            for line in &mut places[top..top + height] {
                size += (left + width).saturating_sub(line.len()).max(width);
                if size > MOST_PLACES {
                    return None;
                }
                line.resize(line.len().max(left + width), None);
                line[left..left + width]
                    .iter_mut()
                    .for_each(|it| _ = it.get_or_insert((top, index)));
            }
            left += width;
        }
    }
    // A width that is only there to fill the row makes no columns.
    let starts = |line: &Vec<Option<(usize, usize)>>| {
        (0..line.len()).rfind(|&at| at == 0 || line[at] != line[at - 1]).map_or(0, |at| at + 1)
    };
    let width = places.iter().map(starts).max().unwrap_or(0);
    places.iter_mut().for_each(|line| line.truncate(width));
    Some(places)
}

fn grid(converter: &Converter, rows: &[Row], places: &Places) -> String {
    let text = |cell| match converter.convert(cell).trim_ascii() {
        "" => one_cell(&labels(cell)),
        text => one_cell(text),
    };
    let texts: Vec<Vec<_>> = rows.iter().map(|row| row.cells.iter().map(text).collect()).collect();
    let width = places.iter().map(Vec::len).max().unwrap_or(0);
    let line = |cells: Vec<&str>| format!("| {} |\n", cells.join(" | "));
    let rule = line(vec!["---"; width]);
    let mut grid = if rows[0].is_heading { String::new() } else { line(vec![""; width]) + &rule };
    for (number, own) in places.iter().enumerate() {
        let is_banner = own.len() == width && own.iter().all(|place| *place == own[0]);
        let shown = |column: usize| match own.get(column).copied().flatten() {
            None => "",
            Some(_) if is_banner && column > 0 => "",
            Some((top, index)) => match &texts[top][index] {
                text if text.len() <= LONGEST_REPEAT => text,
                _ if top < number => "(as above)",
                _ if column > 0 && own[column - 1] == own[column] => "(as to the left)",
                text => text,
            },
        };
        let is_head = number == 0 && rows[0].is_heading;
        if is_head || !own.is_empty() {
            grid += &line((0..if is_head { width } else { own.len() }).map(shown).collect());
        }
        if is_head {
            grid += &rule;
        }
    }
    grid
}

/// In a cell with no text, even an icon that claims to be decoration is the content.
fn labels(cell: &Node<'_>) -> String {
    let inner = html::descendants(cell).find_map(|(node, _)| element::label(&node));
    inner.or_else(|| element::label(cell)).unwrap_or_default()
}

fn one_cell(text: &str) -> String {
    text.replace('|', r"\|").replace("\n\n", "\n").replace('\n', "<br>")
}
