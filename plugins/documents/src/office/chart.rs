//! Charts in Word and PowerPoint files.
//!
//! The converter makes a table of a chart's series, but closes their gaps and knows only plain
//! categories. So each chart is replaced by one that has a series for each column, and no gap.

use std::collections::{BTreeMap, BTreeSet};

use quick_xml::escape::escape;

use super::ooxml;
use super::xml::{Node, Xml};

/// The points of a series, by their index.
type Points = BTreeMap<i64, String>;

struct Series {
    name: String,
    /// Its categories, or its X values.
    labels: Points,
    values: Points,
    sizes: Points,
}

pub fn flatten(xml: &Xml) -> Option<()> {
    let space = xml.root().child("chartSpace")?;
    let chart = space.child("chart")?;
    let is_1904 = ooxml::is_on(space.child("date1904"));
    // A series that is filtered out is kept in an extension.
    let shown = chart.all("ser").filter(|it| !it.is_within("extLst"));
    let series = shown.map(|series| {
        let part = |names: &[&str]| {
            let found = names.iter().find_map(|name| series.child(name));
            found.map(|it| points(it, is_1904)).unwrap_or_default()
        };
        Series {
            name: series.child("tx").map(words).unwrap_or_default(),
            labels: part(&["cat", "xVal"]),
            values: part(&["val", "yVal"]),
            sizes: part(&["bubbleSize"]),
        }
    });
    let rows = table(&series.collect::<Vec<_>>());
    let cells = |column: usize| -> String {
        rows[1..].iter().map(|row| format!("<v>{}</v>", escape(&row[column]))).collect()
    };
    let columns = (1..rows[0].len()).map(|column| {
        let labels = if column == 1 { cells(0) } else { String::new() };
        let (name, values) = (escape(&rows[0][column]), cells(column));
        format!("<ser><tx><v>{name}</v></tx><cat>{labels}</cat><val>{values}</val></ser>")
    });
    space.replace(&format!(
        "<chartSpace xmlns='http://schemas.openxmlformats.org/drawingml/2006/chart'>\
         <title>{}</title>{}</chartSpace>",
        escape(caption(chart, rows.len() > 1)),
        columns.collect::<String>()
    ));
    Some(())
}

/// With the axes' titles, which often have the unit, and the labels that were typed on points.
fn caption(chart: Node, has_data: bool) -> String {
    let title = |node: Node| node.child("title").map(words).filter(|it| !it.is_empty());
    let mut caption = title(chart).map_or("Chart".into(), |title| format!("Chart: {title}"));
    let axes = chart.descendants().filter(|it| it.name().ends_with("Ax")).filter_map(title);
    let typed = chart.all("dLbl").filter_map(|it| it.child("tx")).map(words);
    for (kind, texts) in [("axes", Vec::from_iter(axes)), ("labels", Vec::from_iter(typed))] {
        if !texts.concat().is_empty() {
            caption += &format!(" ({kind}: {})", texts.join("; "));
        }
    }
    if has_data { caption } else { caption + " (its data is not stored)" }
}

/// Typed text, or that of the cells which it names.
fn words(node: Node) -> String {
    match node.first("v") {
        Some(_) => node.all("v").map(Node::text).collect::<Vec<_>>().join(" "),
        None => ooxml::line(node),
    }
}

/// The first row has the headings.
fn table(series: &[Series]) -> Vec<Vec<String>> {
    let cell = |points: &Points, at: i64| points.get(&at).cloned().unwrap_or_default();
    let label = |labels: &Points, at: i64| match labels.is_empty() {
        true => at.saturating_add(1).to_string(),
        false => cell(labels, at),
    };
    let Some(first) = series.first() else { return vec![Vec::new()] };
    let has_sizes = series.iter().any(|it| !it.sizes.is_empty());
    if !has_sizes && series.iter().all(|it| it.labels == first.labels) {
        let names = series.iter().map(|it| it.name.clone());
        let rows = indices(series).into_iter().map(|at| {
            let values = series.iter().map(|it| cell(&it.values, at));
            [label(&first.labels, at)].into_iter().chain(values).collect()
        });
        return [[String::new()].into_iter().chain(names).collect()]
            .into_iter()
            .chain(rows)
            .collect();
    }
    let width = if has_sizes { 4 } else { 3 };
    let mut rows = vec![["", "X", "Y", "Size"].map(String::from)[..width].to_vec()];
    for one in series {
        for at in indices(std::slice::from_ref(one)) {
            let (x, y, size) =
                (label(&one.labels, at), cell(&one.values, at), cell(&one.sizes, at));
            rows.push([one.name.clone(), x, y, size][..width].to_vec());
        }
    }
    rows
}

fn indices(series: &[Series]) -> BTreeSet<i64> {
    series.iter().flat_map(|it| it.labels.keys().chain(it.values.keys())).copied().collect()
}

fn points(data: Node, is_1904: bool) -> Points {
    let format = data.first("formatCode").map(Node::text).unwrap_or_default();
    let is_numeric = data.first("numCache").or(data.first("numLit")).is_some();
    let level = |list: Node| -> Points {
        let points = list.all("pt").filter_map(|point| {
            let text = point.child("v")?.text();
            let number = text.parse().ok().filter(|_| is_numeric);
            Some((point.number("idx")?, number.map_or(text, |it| shown(it, &format, is_1904))))
        });
        points.collect()
    };
    let mut levels = data.all("lvl").map(level);
    let mut points = levels.next().unwrap_or_else(|| level(data));
    // A group of categories is named only at its first.
    for groups in levels {
        for (at, label) in &mut points {
            if let Some((_, group)) = groups.range(..=at).next_back() {
                *label = format!("{group} / {label}");
            }
        }
    }
    points
}

fn shown(number: f64, format: &str, is_1904: bool) -> String {
    // Quotes and brackets hold text and colours, and a backslash one letter of text.
    let codes: String = format.split(['"', '[', ']']).step_by(2).collect();
    let codes = codes.to_lowercase().replace(r"\d", "").replace(r"\y", "");
    let has_date = codes.contains(['d', 'y']) || codes.contains("mmm");
    let has_time = codes.contains('h');
    if codes.contains('%') && !codes.contains(r"\%") {
        return format!("{}%", (number * 1e12).round() / 1e10);
    }
    if codes.contains("standard") || !(has_date || has_time) || !(0.0..3e6).contains(&number) {
        return number.to_string();
    }
    let seconds = (number * 86_400.0).round() as i64;
    let time = format!("{:02}:{:02}:{:02}", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
    // Excel's other calendar counts a 29 February 1900.
    let skipped = if is_1904 { 1462 } else { i64::from(number < 60.0) };
    match (has_date, has_time) {
        (true, true) => format!("{} {time}", date(seconds / 86_400 + skipped)),
        (true, false) => date(seconds / 86_400 + skipped),
        _ => time,
    }
}

/// The date so many days after 30 December 1899.
fn date(days: i64) -> String {
    // Counted from 1 March of the year 0, so that a leap day ends its year.
    let days = days + 693_899;
    let century = (4 * days + 3) / 146_097;
    let days = days - 146_097 * century / 4;
    let year = (4 * days + 3) / 1461;
    let days = days - 1461 * year / 4;
    let month = (5 * days + 2) / 153;
    let day = days - (153 * month + 2) / 5 + 1;
    format!("{}-{:02}-{day:02}", 100 * century + year + month / 10, (month + 2) % 12 + 1)
}
