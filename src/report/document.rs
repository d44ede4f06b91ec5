//! Headings, tables and notes, written for an 80-column terminal or as Markdown.

use comfy_table::{CellAlignment, Row};
use console::measure_text_width;
use itertools::Itertools;

use super::markdown::{self, Alignment, escape};

const LINE_WIDTH: usize = 80;
const COLUMN_GAP: u16 = 1;
const GROUP_GAP: u16 = 2;

/// It is written in both forms at once, and starts with a heading.
#[derive(Default)]
pub struct Document {
    text: String,
    markdown: String,
}

/// A title, which may be empty, and the names of the columns under it.
pub type ColumnGroup = (&'static str, &'static [&'static str]);

impl Document {
    pub fn heading(&mut self, text: &str) {
        let (gap, level) = if self.markdown.is_empty() { ("", "#") } else { ("\n", "##") };
        self.text += &format!("{gap}{}", paragraph(text, ""));
        self.markdown += &format!("{gap}{level} {}\n\n", escape(text));
    }

    /// Columns in titled groups, aligned to the right. Each row has a cell for each column, and
    /// the footer has one for each group, or none at all.
    pub fn table(&mut self, groups: &[ColumnGroup], rows: &[Vec<String>], footer: &[&str]) {
        self.text += &text_table(groups, rows, footer);
        self.markdown += &format!("\n{}\n", markdown_table(groups, rows, footer));
    }

    /// A heading and its notes.
    pub fn section(&mut self, heading: &str, notes: &[impl AsRef<str>]) {
        self.heading(heading);
        notes.iter().for_each(|note| self.note(note.as_ref()));
    }

    pub fn note(&mut self, text: &str) {
        self.text += &paragraph(text, "  ");
        self.markdown += &format!("- {}\n", escape(text));
    }

    /// A note that quotes the user's boards or output, and so is never wrapped.
    pub fn quotation(&mut self, text: &str) {
        self.text += &format!("  {text}\n");
        self.markdown += &format!("- {}\n", escape(text));
    }

    /// The text for a terminal that was added since the last call.
    pub fn take_text(&mut self) -> String {
        std::mem::take(&mut self.text)
    }

    /// The whole document.
    pub fn to_markdown(&self) -> String {
        self.markdown.replace("\n\n\n", "\n\n")
    }
}

/// Joins phrases with spaces, and starts a new line where the next would not fit in `width`.
pub fn wrap(phrases: &[impl AsRef<str>], width: usize) -> Vec<String> {
    wrap_hanging(phrases, width, 0)
}

/// The same, with `indent` spaces before each line but the first.
fn wrap_hanging(phrases: &[impl AsRef<str>], width: usize, indent: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for phrase in phrases.iter().map(AsRef::as_ref) {
        match lines.last_mut() {
            Some(line) if measure_text_width(line) + measure_text_width(phrase) < width => {
                line.extend([" ", phrase]);
            }
            Some(_) => lines.push(" ".repeat(indent) + phrase),
            None => lines.push(phrase.into()),
        }
    }
    lines
}

/// Wrapped text. Lines after the first are indented further.
fn paragraph(text: &str, indent: &str) -> String {
    let lines = wrap_hanging(&text.split(' ').collect_vec(), LINE_WIDTH - indent.len(), 2);
    lines.iter().map(|line| format!("{indent}{line}\n")).collect()
}

/// Lines of equal width, with the cells aligned to the right and `gap` spaces between columns.
fn align(rows: impl IntoIterator<Item = impl Into<Row>>, gap: u16) -> Vec<String> {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((if index == 0 { 0 } else { gap }, 0));
        column.set_cell_alignment(CellAlignment::Right);
    }
    table.lines().collect()
}

/// Each group is laid out as a block of lines, and the blocks are then set side by side.
fn text_table(groups: &[ColumnGroup], rows: &[Vec<String>], footer: &[&str]) -> String {
    let (mut blocks, mut columns) = (Vec::new(), 0..0);
    for (index, &(title, names)) in groups.iter().enumerate() {
        columns = columns.end..columns.end + names.len();
        let cells = rows.iter().map(|row| row[columns.clone()].iter().into());
        let body = align([Row::from(names)].into_iter().chain(cells), COLUMN_GAP);
        let footer = footer.get(index).unwrap_or(&"");
        let width = measure_text_width(&body[0]).max(footer.len()).max(title.len() + 4);
        let title = match title {
            "" => " ".repeat(width),
            title => format!("{:-^width$}", format!(" {title} ")),
        };
        blocks.push(format!("{title}\n{}\n{footer}", body.join("\n")));
    }
    let lines = align([blocks], GROUP_GAP);
    let lines = lines.iter().map(|line| line.trim_end()).filter(|line| !line.is_empty());
    lines.flat_map(|line| [line, "\n"]).collect()
}

fn markdown_table(groups: &[ColumnGroup], rows: &[Vec<String>], footer: &[&str]) -> String {
    let (mut header, mut last_row) = (Vec::new(), Vec::new());
    for (index, (title, names)) in groups.iter().enumerate() {
        let colon = if title.is_empty() { "" } else { ": " };
        header.push(format!("{title}{colon}{}", names[0]));
        header.extend(names[1..].iter().map(|&name| name.into()));
        last_row.extend(footer.get(index).map(|&cell| cell.into()));
        last_row.resize(header.len(), String::new());
    }
    let last_row = (!footer.is_empty()).then_some(last_row);
    markdown::table(&header, Alignment::Right, rows.iter().cloned().chain(last_row))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_document_reads_well_in_both_forms() {
        let cells = |cells: &[&str]| cells.iter().map(|&cell| cell.to_string()).collect::<Vec<_>>();
        let mut document = Document::default();
        document.heading("my_file");
        let groups: [ColumnGroup; 2] = [("", &["threads"]), ("one", &["rate", "±"])];
        document.table(&groups, &[cells(&["1", "12.3k", "±1%"])], &["limit", "CPU"]);
        document.note(&format!("{} ends here", "x".repeat(73)));
        assert_eq!(
            document.take_text().replace(&"x".repeat(73), "x"),
            "my_file\n         -- one --\nthreads   rate   ±\n      1  12.3k ±1%\n  limit        CPU\n  x ends\n    here\n"
        );
        assert!(document.to_markdown().starts_with(
        "# my\\_file\n\n| threads | one: rate | ± |\n| --: | --: | --: |\n| 1 | 12.3k | ±1% |\n| limit | CPU |  |\n\n- x"
    ));
    }
}
