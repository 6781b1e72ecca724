//! Tables as CSV and as JSON lines.

use std::borrow::Cow;

use super::{json_as_text, write_csv_row};
use crate::model::report::{Heading, TextTable};
use crate::payload::json::{PathStyle, PathTokens, TokenKind};

pub fn to_csv(table: &TextTable) -> Vec<u8> {
    let mut out = Vec::new();
    write_csv_row(&mut out, names(table).into_iter().map(|name| Some(name.into())), false);
    for row in &table.rows {
        let cells = table.headings.iter().zip(row);
        let cells =
            cells.map(|(heading, cell)| (!cell.is_empty()).then(|| number(heading, cell).unwrap_or(cell.into())));
        write_csv_row(&mut out, cells, false);
    }
    out
}

/// A blank cell is null. A figure that is only a bound, such as `≥12`, stays a string.
pub fn to_json_lines(table: &TextTable) -> Vec<u8> {
    let quoted = |words: &str| serde_json::Value::from(words).to_string();
    let names = names(table);
    let line = |row: &Vec<String>| {
        let members = names.iter().zip(&table.headings).zip(row).map(|((name, heading), cell)| {
            let value = if cell.is_empty() { Some("null".into()) } else { number(heading, cell) };
            format!("{}:{}", quoted(name), value.unwrap_or_else(|| quoted(cell).into()))
        });
        format!("{{{}}}\n", members.collect::<Vec<_>>().join(","))
    };
    table.rows.iter().map(line).collect::<String>().into_bytes()
}

/// A column for each member that any line has, in the order in which they first appear.
pub fn json_lines_to_csv(lines: &str, to_terminal: bool) -> Vec<u8> {
    let mut names: Vec<String> = Vec::new();
    let mut rows = Vec::new();
    for line in lines.lines() {
        let mut cells = Vec::new();
        let mut tokens = PathTokens::new(line, PathStyle::NamesOnly);
        while let Some(Ok(token)) = tokens.next() {
            if token.kind != TokenKind::Key {
                continue;
            }
            let name = token.text();
            let column = names.iter().position(|known| *known == name).unwrap_or(names.len());
            names.extend((column == names.len()).then(|| name.into_owned()));
            cells.resize(names.len(), None);
            cells[column] = tokens.next_value().and_then(json_as_text);
        }
        rows.push(cells);
    }
    let mut out = Vec::new();
    if !names.is_empty() {
        write_csv_row(&mut out, names.iter().map(|name| Some(name.into())), to_terminal);
    }
    for mut cells in rows {
        cells.resize(names.len(), None);
        write_csv_row(&mut out, cells.into_iter(), to_terminal);
    }
    out
}

/// klane's own titles, which are in capitals, become `first_seen`. A field's name stays. No two are the same.
fn names(table: &TextTable) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for Heading { title, .. } in &table.headings {
        let mut name = match title.as_str() {
            "" => "note".into(),
            "P" => "partition".into(),
            _ if title.contains(char::is_lowercase) => title.clone(),
            _ => title.to_lowercase().replace(' ', "_"),
        };
        while names.contains(&name) {
            name.push('_');
        }
        names.push(name);
    }
    names
}

/// Without the commas that group its digits.
fn number<'a>(heading: &Heading, cell: &'a str) -> Option<Cow<'a, str>> {
    let digits = cell.replace(',', "");
    let is_number = heading.is_figure && digits.parse::<serde_json::Number>().is_ok();
    is_number.then(|| digits.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_become_numbers_and_text_stays_text() {
        let headings = [("NAME", false), ("LAG NOW", true), ("name", false)];
        let table = TextTable {
            headings: headings.map(|(title, is_figure)| Heading { title: title.into(), is_figure }).into(),
            rows: [["=1+1", "1,204", "1,204"], ["a\"b", "≥7", ""]].map(|row| row.map(String::from).into()).into(),
        };
        assert_eq!(
            String::from_utf8(to_csv(&table)).unwrap(),
            "name,lag_now,name_\n'=1+1,1204,\"1,204\"\n\"a\"\"b\",≥7,\n"
        );
        assert_eq!(
            String::from_utf8(to_json_lines(&table)).unwrap(),
            "{\"name\":\"=1+1\",\"lag_now\":1204,\"name_\":\"1,204\"}\n{\"name\":\"a\\\"b\",\"lag_now\":\"≥7\",\"name_\":null}\n"
        );
    }

    #[test]
    fn a_member_that_only_a_later_line_has_gets_a_column() {
        let lines = "{\"a\":1.50,\"b\":{\"c\":[1,2]}}\n{\"d\":\"@x\",\"a\":null}\n";
        let csv = String::from_utf8(json_lines_to_csv(lines, false)).unwrap();
        assert_eq!(csv, "a,b,d\n1.50,\"{\"\"c\"\":[1,2]}\",\n,,'@x\n");
    }
}
