//! Reads the words of an answer without their Markdown, LaTeX, list numbers and punctuation.

use crate::platform::text::leading_number;

/// Tells whether a word is a move in the puzzle's notation.
pub type IsMove<'a> = &'a dyn Fn(&[u8]) -> bool;

/// No move is longer than this. The bound keeps a word of endless dashes from being parsed again
/// at each of them.
const LONGEST_MOVE: usize = 64;

/// The part that a piece of text plays.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Token {
    Text,
    /// As in `1.`, `1)`, `1:` or `Step 1:`.
    ListNumber,
    Colon,
    /// Any dash or arrow.
    Dash,
    Period,
    /// Spaces, separators and the marks of formatting.
    Ignored,
}

impl Token {
    #[inline]
    fn of(character: char) -> Self {
        match character {
            'A'..='Z' | 'a'..='z' | '0'..='9' => Self::Text,
            ':' | '：' => Self::Colon,
            '.' | '!' | '。' => Self::Period,
            '-' | '\u{2010}'..='\u{2015}' | '−' => Self::Dash,
            '>' | '→' | '⇒' | '⟶' | '⟹' | '➔' | '➜' | '➡' => Self::Dash,
            ',' | ';' | '，' | '；' | '、' | '•' | '=' => Self::Ignored,
            '"' | '\'' | '“' | '”' | '‘' | '’' => Self::Ignored,
            '*' | '_' | '`' | '$' | '~' | '\\' | '(' | ')' | '[' | ']' | '{' | '}' => Self::Ignored,
            // Characters of no width.
            '\u{200B}' | '\u{FE0F}' | '\u{FEFF}' | '\u{200D}' => Self::Ignored,
            _ if character.is_whitespace() || is_emoji(character) => Self::Ignored,
            _ => Self::Text,
        }
    }

    /// The LaTeX command that follows a backslash, and its length with the backslash.
    fn of_latex(command: &str) -> (Self, usize) {
        let letters = command.bytes().take_while(u8::is_ascii_alphabetic).count();
        let token = match &command[..letters] {
            "" | "quad" | "qquad" | "boxed" | "checkmark" | "blacksquare" => Self::Ignored,
            "text" | "textbf" | "textit" | "textrm" | "textsf" | "texttt" => Self::Ignored,
            "mathbf" | "mathit" | "mathrm" | "mathsf" | "mathtt" => Self::Ignored,
            "rightarrow" | "Rightarrow" | "longrightarrow" | "Longrightarrow" => Self::Dash,
            "to" | "implies" | "mapsto" => Self::Dash,
            _ => Self::Text,
        };
        let is_spacing = command.starts_with([':', '!', '>', '\\']);
        (token, 1 + letters + usize::from(is_spacing))
    }
}

/// The words of a text. A dash or an arrow after a whole move separates it from the next, as in
/// `DL -> UL`. Anywhere else it joins two parts of a word, so `K: A1 → B1` is `K:A1-B1`.
pub(super) struct Words<'a> {
    is_move: IsMove<'a>,
    word: String,
    /// The length of the text after the last letter or digit of `word`.
    unread: usize,
    /// The token that has been read ahead, and the text after it.
    next: Option<(Token, &'a str)>,
    rest: &'a str,
    /// Whether no word has come yet on this line.
    is_at_line_start: bool,
}

impl<'a> Words<'a> {
    pub fn new(rest: &'a str, is_move: IsMove<'a>) -> Self {
        let (word, unread) = (String::new(), rest.len());
        let mut words = Self { is_move, word, unread, next: None, rest, is_at_line_start: true };
        words.next = words.next_token();
        words
    }

    pub fn next_word(&mut self) -> Option<&str> {
        self.word.clear();
        while let Some((token, text)) = self.next {
            if matches!(token, Token::Text | Token::ListNumber) {
                if !self.awaits_text() {
                    break;
                }
                self.unread = self.rest.len();
            }
            self.next = self.next_token();
            match token {
                Token::ListNumber if self.word.is_empty() && self.next.is_some() => {}
                Token::Text | Token::ListNumber => self.word.push_str(text),
                Token::Colon => self.word.push(':'),
                Token::Dash if !self.awaits_text() && !self.has_move() => self.word.push('-'),
                Token::Period if self.next.is_some() && !self.has_move() => self.word.push('.'),
                Token::Dash | Token::Period | Token::Ignored => {}
            }
        }
        (!self.word.is_empty()).then_some(&self.word)
    }

    fn awaits_text(&self) -> bool {
        self.word.is_empty() || (self.word.ends_with([':', '-']) && !self.has_move())
    }

    fn has_move(&self) -> bool {
        is_whole(&self.word, self.is_move)
    }

    /// The next token that is more than formatting, with its text.
    fn next_token(&mut self) -> Option<(Token, &'a str)> {
        loop {
            let first = self.rest.chars().next()?;
            let (token, length) = match (self.written_move(), Token::of(first)) {
                (Some(length), _) => (Token::Text, length),
                (None, Token::Text) => self.text_or_list_number(),
                (None, _) if first == '\\' => Token::of_latex(&self.rest[1..]),
                (None, mark) => (mark, first.len_utf8()),
            };
            let (text, rest) = self.rest.split_at(length);
            self.rest = rest;
            if text == "\n" || text.starts_with(char::is_alphanumeric) {
                self.is_at_line_start = text == "\n";
            }
            if token != Token::Ignored {
                return Some((token, text));
            }
        }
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

    /// The token that starts here with a letter or a digit, and its length.
    fn text_or_list_number(&self) -> (Token, usize) {
        let is_move = |text: &str| (self.is_move)(text.as_bytes());
        let (text, after) = split_text(self.rest);
        // A puzzle's moves may be numbers, which must be told from those of a list and from counts.
        let is_numeric_move = text.as_bytes()[0].is_ascii_digit() && is_move(text);
        if let Some((_, length)) = list_number(self.rest) {
            let item = split_text(self.rest[length..].trim_start_matches([' ', '*', '`'])).0;
            if !is_numeric_move || (self.is_at_line_start && is_move(item)) {
                return (Token::ListNumber, length);
            }
        }
        let is_count =
            is_numeric_move && (starts_with(after, " move") || starts_with(after, " step"));
        let unit = if is_count { 1 + split_text(&after[1..]).0.len() } else { 0 };
        (Token::Text, text.len() + unit)
    }
}

/// The letters and digits that `text` starts with, and the rest.
fn split_text(text: &str) -> (&str, &str) {
    text.split_at(text.find(|character| Token::of(character) != Token::Text).unwrap_or(text.len()))
}

/// Whether `text` has anything but formatting.
pub(super) fn has_words(text: &str, is_move: IsMove<'_>) -> bool {
    Words::new(text, is_move).next_word().is_some()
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
        let mut statuses = [("no", "moves"), ("too", "difficult")].into_iter();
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
    let mut words = Words::new(text, is_move);
    let start = words.next_word().and_then(|word| word.split(['?', '/', '|', '<']).next());
    start.is_some_and(|start| is_whole(start, is_move)) || after_answer(text, is_move).is_some()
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

/// Whether `text` starts with `start`, in any case.
pub(super) fn starts_with(text: &str, start: &str) -> bool {
    text.get(..start.len()).is_some_and(|found| found.eq_ignore_ascii_case(start))
}
