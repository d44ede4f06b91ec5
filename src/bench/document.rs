//! Headings, tables and notes, written for an 80-column terminal or as Markdown.

use std::fmt::Write;

use console::measure_text_width as width;

const LINE_WIDTH: usize = 80;
const COLUMN_GAP: usize = 1;
const GROUP_GAP: usize = 2;

#[derive(Default)]
pub struct Document(Vec<Block>);

enum Block {
    Heading(String),
    Table(Table),
    Note(String),
    /// A note that quotes the user's boards or output, and so is never wrapped.
    Quotation(String),
}

/// Columns in titled groups. Cells are aligned to the right.
#[derive(Default)]
pub struct Table {
    pub groups: Vec<Group>,
    /// One cell for each column of each group.
    pub rows: Vec<Vec<String>>,
    /// A last row with one cell for each group, or nothing.
    pub footer: Vec<String>,
}

pub struct Group {
    pub title: &'static str,
    pub columns: &'static [&'static str],
}

impl Document {
    pub fn heading(&mut self, text: impl Into<String>) {
        self.0.push(Block::Heading(text.into()));
    }

    pub fn table(&mut self, table: Table) {
        self.0.push(Block::Table(table));
    }

    pub fn note(&mut self, text: impl Into<String>) {
        self.0.push(Block::Note(text.into()));
    }

    pub fn quotation(&mut self, text: impl Into<String>) {
        self.0.push(Block::Quotation(text.into()));
    }

    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn to_text(&self) -> String {
        let mut text = String::new();
        for block in &self.0 {
            match block {
                Block::Heading(heading) if text.is_empty() => text += &wrap(heading, ""),
                Block::Heading(heading) => text += &format!("\n{}", wrap(heading, "")),
                Block::Table(table) => text += &table.to_text(),
                Block::Note(note) => text += &wrap(note, "  "),
                Block::Quotation(note) => text += &format!("  {note}\n"),
            }
        }
        text
    }

    pub fn to_markdown(&self) -> String {
        let mut text = String::new();
        for block in &self.0 {
            let _ = match block {
                Block::Heading(heading) if text.is_empty() => {
                    writeln!(text, "# {}\n", escape(heading))
                }
                Block::Heading(heading) => writeln!(text, "\n## {}\n", escape(heading)),
                Block::Table(table) => writeln!(text, "\n{}", table.to_markdown()),
                Block::Note(note) | Block::Quotation(note) => writeln!(text, "- {}", escape(note)),
            };
        }
        text.replace("\n\n\n", "\n\n")
    }
}

/// Breaks `text` into lines at its spaces. Lines after the first are indented further.
fn wrap(text: &str, indent: &str) -> String {
    let mut words = text.split(' ');
    let mut wrapped = format!("{indent}{}", words.next().unwrap_or_default());
    let mut used = width(&wrapped);
    for word in words {
        if used + 1 + width(word) > LINE_WIDTH {
            let _ = write!(wrapped, "\n{indent} ");
            used = indent.len() + 1;
        }
        let _ = write!(wrapped, " {word}");
        used += 1 + width(word);
    }
    wrapped + "\n"
}

fn escape(text: &str) -> String {
    let is_markup = |c: char| "\\`*_[]<>|".contains(c);
    text.chars().flat_map(|c| is_markup(c).then_some('\\').into_iter().chain([c])).collect()
}

impl Table {
    fn to_text(&self) -> String {
        // Each group is laid out as a block of lines, and the blocks are then set side by side.
        let mut first_column = 0;
        let mut lines = vec![String::new(); self.rows.len() + 3];
        for (index, group) in self.groups.iter().enumerate() {
            let mut block = vec![String::new(); self.rows.len() + 1];
            for (column, &name) in (first_column..).zip(group.columns) {
                let cells =
                    || [name].into_iter().chain(self.rows.iter().map(|row| &row[column][..]));
                let gap = if column == first_column { 0 } else { COLUMN_GAP };
                let column_width = gap + cells().map(width).max().unwrap_or(0);
                for (line, cell) in block.iter_mut().zip(cells()) {
                    let _ = write!(line, "{cell:>column_width$}");
                }
            }
            first_column += group.columns.len();

            let footer = self.footer.get(index).map_or("", String::as_str);
            let group_width = width(&block[0]).max(width(footer)).max(width(group.title) + 4);
            let title = match group.title {
                "" => String::new(),
                title => format!("{:-^group_width$}", format!(" {title} ")),
            };
            let gap = if index == 0 { 0 } else { GROUP_GAP };
            let cells = [&title[..]].into_iter().chain(block.iter().map(String::as_str));
            for (line, cell) in lines.iter_mut().zip(cells.chain([footer])) {
                let _ = write!(line, "{:gap$}{cell:>group_width$}", "");
            }
        }
        let lines = lines.iter().map(|line| line.trim_end()).filter(|line| !line.is_empty());
        lines.flat_map(|line| [line, "\n"]).collect()
    }

    fn to_markdown(&self) -> String {
        let line = |cells: &[String]| format!("| {} |\n", cells.join(" | "));
        let (mut header, mut footer) = (Vec::new(), Vec::new());
        for (index, Group { title, columns }) in self.groups.iter().enumerate() {
            header.push(if title.is_empty() {
                columns[0].into()
            } else {
                format!("{title}: {}", columns[0])
            });
            header.extend(columns[1..].iter().map(|&name| name.into()));
            footer.push(self.footer.get(index).cloned().unwrap_or_default());
            footer.resize(header.len(), String::new());
        }
        let mut text = line(&header) + &line(&vec!["--:".into(); header.len()]);
        let footer = (!self.footer.is_empty()).then_some(&footer);
        text.extend(self.rows.iter().chain(footer).map(|row| line(row)));
        text
    }
}

#[test]
fn a_document_reads_well_in_both_forms() {
    let cells = |cells: &[&str]| cells.iter().map(|&cell| cell.to_string()).collect::<Vec<_>>();
    let mut document = Document::default();
    document.heading("my_file");
    document.table(Table {
        groups: vec![
            Group { title: "", columns: &["threads"] },
            Group { title: "one", columns: &["rate", "±"] },
        ],
        rows: vec![cells(&["1", "12.3k", "±1%"])],
        footer: cells(&["limit", "CPU"]),
    });
    document.note(format!("{} ends here", "x".repeat(73)));
    assert_eq!(
        document.to_text().replace(&"x".repeat(73), "x"),
        "my_file\n         -- one --\nthreads   rate   ±\n      1  12.3k ±1%\n  limit        CPU\n  x ends\n    here\n"
    );
    assert!(document.to_markdown().starts_with(
        "# my\\_file\n\n| threads | one: rate | ± |\n| --: | --: | --: |\n| 1 | 12.3k | ±1% |\n| limit | CPU |  |\n\n- x"
    ));
}
