//! Reads the words of an answer without their Markdown, LaTeX, list numbers and punctuation.

use super::{IsMove, starts_with};
use crate::platform::text::leading_number;

/// No move is longer than this. The bound keeps a word of endless dashes from being parsed again
/// at each of them.
const LONGEST_MOVE: usize = 64;

/// What the plain prompt asks for on a board that is already solved.
pub const NO_MOVES: &str = "no moves";

const LATEX_ARROWS: [&str; 7] =
    ["to", "rightarrow", "Rightarrow", "longrightarrow", "Longrightarrow", "implies", "mapsto"];
const LATEX_FORMATTING: [&str; 16] = [
    "text",
    "textbf",
    "textit",
    "textrm",
    "textsf",
    "texttt",
    "mathbf",
    "mathit",
    "mathrm",
    "mathsf",
    "mathtt",
    "boxed",
    "quad",
    "qquad",
    "checkmark",
    "blacksquare",
];

#[derive(Clone, Copy)]
enum Token<'a> {
    Text(&'a str),
    /// As in `1.`, `1)`, `1:` or `Step 1:`.
    ListNumber(&'a str),
    Colon,
    /// Any dash or arrow.
    Dash,
    Period,
}

/// The part that a character plays.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Text,
    /// Spaces, separators and the marks of formatting.
    Ignored,
    Backslash,
    Colon,
    Dash,
    Period,
}

impl Role {
    #[inline]
    fn of(character: char) -> Self {
        match character {
            'A'..='Z' | 'a'..='z' | '0'..='9' => Self::Text,
            '\\' => Self::Backslash,
            ':' | '：' => Self::Colon,
            '.' | '!' | '。' => Self::Period,
            '-' | '\u{2010}'..='\u{2015}' | '−' => Self::Dash,
            '>' | '→' | '⇒' | '⟶' | '⟹' | '➔' | '➜' | '➡' => Self::Dash,
            ',' | ';' | '，' | '；' | '、' | '•' | '=' => Self::Ignored,
            '*' | '_' | '`' | '$' | '~' | '"' | '\'' | '“' | '”' | '‘' | '’' => {
                Self::Ignored
            }
            '(' | ')' | '[' | ']' | '{' | '}' => Self::Ignored,
            // Characters of no width.
            '\u{200B}' | '\u{FE0F}' | '\u{FEFF}' | '\u{200D}' => Self::Ignored,
            _ if character.is_whitespace() || is_emoji(character) => Self::Ignored,
            _ => Self::Text,
        }
    }
}

/// Crosses and question marks cast doubt on an answer, so they do not count. The replacement
/// character does, since it is what is left of an emoji that was cut in two.
pub(super) fn is_emoji(character: char) -> bool {
    matches!(character, '\u{1F000}'..='\u{1FAFF}' | '\u{2600}'..='\u{27BF}' | '⭐' | '∎' | '\u{FFFD}')
        && !matches!(character, '✖'..='✘' | '❌' | '❎' | '❓' | '❔' | '🚫')
}

/// Whether a word is a move, or the status that stands in the place of all moves.
pub(super) fn is_whole(word: &str, is_move: IsMove<'_>) -> bool {
    word.len() <= LONGEST_MOVE
        && (is_move(word.as_bytes()) || word.eq_ignore_ascii_case("unsolvable"))
}

/// What follows the moves or the status that `text` starts with; `None` if it starts otherwise.
pub(super) fn after_answer<'a>(text: &'a str, is_move: IsMove<'_>) -> Option<&'a str> {
    let mut words = Words::new(text, is_move);
    let first = words.next_word()?;
    if !is_whole(first, is_move) {
        let mut statuses =
            [NO_MOVES, "too difficult"].into_iter().filter_map(|status| status.split_once(' '));
        let (_, second) = statuses.find(|(start, _)| first.eq_ignore_ascii_case(start))?;
        let is_status = words.next_word()?.trim_end_matches('.').eq_ignore_ascii_case(second);
        return is_status.then(|| &text[text.len() - words.unread..]);
    }
    let mut unread = words.unread;
    while words.next_word().is_some_and(|word| is_whole(word, is_move)) {
        unread = words.unread;
    }
    Some(&text[text.len() - unread..])
}

/// Whether `text` starts with a move or a status. A move with a question mark is still one here,
/// so that a doubtful last answer does not bring back an earlier one.
pub(super) fn starts_answer(text: &str, is_move: IsMove<'_>) -> bool {
    let is_start = |word: &str| {
        word.split(['?', '/', '|', '<']).next().is_some_and(|start| is_whole(start, is_move))
    };
    Words::new(text, is_move).next_word().is_some_and(is_start)
        || after_answer(text, is_move).is_some()
}

/// The number of the list item that `text` starts with, and the length of its mark.
pub(super) fn list_number(text: &str) -> Option<(u32, usize)> {
    let named = ["step ", "move "].into_iter().find(|name| starts_with(text, name));
    let (number, mut rest) = leading_number(&text.as_bytes()[named.map_or(0, str::len)..])?;
    if named.is_some() {
        rest = rest.strip_prefix(b"**").unwrap_or(rest);
    }
    matches!(rest, [b'.' | b')' | b':', ..]).then(|| (number, text.len() - rest.len() + 1))
}

/// The tokens of a text, which leave out all that is only formatting.
struct Tokens<'a> {
    rest: &'a str,
    is_move: IsMove<'a>,
    /// Whether no word has come yet on this line.
    is_at_line_start: bool,
}

impl<'a> Tokens<'a> {
    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        if taken == "\n" || taken.starts_with(char::is_alphanumeric) {
            self.is_at_line_start = taken == "\n";
        }
        taken
    }

    /// The length of the move that stands here as it is written, with marks such as those of `R'`
    /// or `A>C` that would else be taken for formatting. Only other marks may follow it.
    fn written_move(&self) -> Option<usize> {
        let is_separator = |&byte: &u8| byte.is_ascii_whitespace() || byte == b',';
        let run = self.rest.bytes().take(LONGEST_MOVE + 1).take_while(|byte| !is_separator(byte));
        let mut word = &self.rest.as_bytes()[..run.count()];
        while !word.iter().all(u8::is_ascii_alphanumeric) {
            if word.len() <= LONGEST_MOVE && (self.is_move)(word) {
                return Some(word.len());
            }
            word = word.split_last().filter(|(last, _)| !last.is_ascii_alphanumeric())?.1;
        }
        None
    }

    fn text(&mut self) -> Token<'a> {
        let (text, after) = split_text(self.rest);
        // A puzzle's moves may be numbers, which must be told from those of a list and from counts.
        let is_numeric_move =
            text.as_bytes()[0].is_ascii_digit() && (self.is_move)(text.as_bytes());
        if let Some((_, length)) = list_number(self.rest) {
            let item = split_text(self.rest[length..].trim_start_matches([' ', '*', '`'])).0;
            if !is_numeric_move || (self.is_at_line_start && (self.is_move)(item.as_bytes())) {
                return Token::ListNumber(self.take(length));
            }
        }
        let is_count =
            is_numeric_move && (starts_with(after, " move") || starts_with(after, " step"));
        let unit = if is_count { 1 + split_text(&after[1..]).0.len() } else { 0 };
        Token::Text(self.take(text.len() + unit))
    }

    /// Reads what starts with a backslash; `None` if it is only formatting.
    fn latex_command(&mut self) -> Option<Token<'a>> {
        let letters = self.rest[1..].bytes().take_while(u8::is_ascii_alphabetic).count();
        let is_spacing = self.rest[1..].starts_with([':', '!', '>', '\\']);
        let command = self.take(1 + letters + usize::from(is_spacing));
        match &command[1..=letters] {
            name if name.is_empty() || LATEX_FORMATTING.contains(&name) => None,
            name if LATEX_ARROWS.contains(&name) => Some(Token::Dash),
            _ => Some(Token::Text(command)),
        }
    }
}

/// The letters and digits that `text` starts with, and the rest.
fn split_text(text: &str) -> (&str, &str) {
    text.split_at(text.find(|character| Role::of(character) != Role::Text).unwrap_or(text.len()))
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        loop {
            let first = self.rest.chars().next()?;
            if let Some(length) = self.written_move() {
                return Some(Token::Text(self.take(length)));
            }
            let mark = match Role::of(first) {
                Role::Text => return Some(self.text()),
                Role::Backslash => match self.latex_command() {
                    None => continue,
                    token => return token,
                },
                Role::Ignored => None,
                Role::Colon => Some(Token::Colon),
                Role::Dash => Some(Token::Dash),
                Role::Period => Some(Token::Period),
            };
            self.take(first.len_utf8());
            if mark.is_some() {
                return mark;
            }
        }
    }
}

/// The words of a text. A dash or an arrow after a whole move separates it from the next, as in
/// `DL -> UL`. Anywhere else it joins two parts of a word, so `K: A1 → B1` is `K:A1-B1`.
pub(super) struct Words<'a> {
    tokens: Tokens<'a>,
    next: Option<Token<'a>>,
    /// The length of the text after the last letter or digit of the last word.
    unread: usize,
    is_move: IsMove<'a>,
    word: String,
}

impl<'a> Words<'a> {
    pub fn new(text: &'a str, is_move: IsMove<'a>) -> Self {
        let mut tokens = Tokens { rest: text, is_move, is_at_line_start: true };
        Self { next: tokens.next(), tokens, unread: text.len(), is_move, word: String::new() }
    }

    pub fn next_word(&mut self) -> Option<&str> {
        self.word.clear();
        while let Some(token) = self.next_token_of_word() {
            match token {
                Token::ListNumber(_) if self.word.is_empty() && !self.is_at_end() => {}
                Token::Text(text) | Token::ListNumber(text) => self.word.push_str(text),
                Token::Colon => self.word.push(':'),
                Token::Dash if self.awaits_text() || self.has_move() => {}
                Token::Dash => self.word.push('-'),
                Token::Period if self.is_at_end() || self.has_move() => {}
                Token::Period => self.word.push('.'),
            }
        }
        (!self.word.is_empty()).then_some(&self.word)
    }

    /// The next token, unless it starts another word.
    fn next_token_of_word(&mut self) -> Option<Token<'a>> {
        if let Token::Text(_) | Token::ListNumber(_) = self.next? {
            if !self.awaits_text() {
                return None;
            }
            self.unread = self.tokens.rest.len();
        }
        std::mem::replace(&mut self.next, self.tokens.next())
    }

    fn awaits_text(&self) -> bool {
        self.word.is_empty() || (self.word.ends_with([':', '-']) && !self.has_move())
    }

    fn has_move(&self) -> bool {
        is_whole(&self.word, self.is_move)
    }

    fn is_at_end(&self) -> bool {
        self.next.is_none()
    }
}
