//! Reads the words of an answer without their Markdown, LaTeX, list numbers and punctuation.

use std::iter::Peekable;

use super::IsMove;

/// No move is longer than this. The bound keeps a word of endless dashes from being parsed again
/// at each of them.
const LONGEST_MOVE: usize = 16;

const LATEX_ARROWS: [&str; 7] =
    ["to", "rightarrow", "Rightarrow", "longrightarrow", "Longrightarrow", "implies", "mapsto"];
const LATEX_FORMATTING: [&str; 14] = [
    "text", "textbf", "textit", "textrm", "textsf", "texttt", "mathbf", "mathit", "mathrm",
    "mathsf", "mathtt", "boxed", "quad", "qquad",
];

#[derive(Clone, Copy)]
enum Token<'a> {
    Text(&'a str),
    /// Digits as in `1.`, `1)` or `1:`.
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
            '\u{200B}' | '\u{FE0F}' | '\u{FEFF}' => Self::Ignored,
            _ if character.is_whitespace() => Self::Ignored,
            _ => Self::Text,
        }
    }
}

/// The tokens of a text, which leave out all that is only formatting.
struct Tokens<'a> {
    rest: &'a str,
}

impl<'a> Tokens<'a> {
    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn text(&mut self) -> Token<'a> {
        let end = self.rest.find(|character| Role::of(character) != Role::Text);
        let (text, after) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        if text.bytes().all(|byte| byte.is_ascii_digit()) && after.starts_with(['.', ')', ':']) {
            Token::ListNumber(self.take(text.len() + 1))
        } else {
            Token::Text(self.take(text.len()))
        }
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

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        loop {
            let first = self.rest.chars().next()?;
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
    tokens: Peekable<Tokens<'a>>,
    is_move: IsMove<'a>,
    word: String,
}

impl<'a> Words<'a> {
    pub fn new(text: &'a str, is_move: IsMove<'a>) -> Self {
        Self { tokens: Tokens { rest: text }.peekable(), is_move, word: String::new() }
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
        let awaits_text = self.awaits_text();
        self.tokens
            .next_if(|token| awaits_text || !matches!(token, Token::Text(_) | Token::ListNumber(_)))
    }

    fn awaits_text(&self) -> bool {
        self.word.is_empty() || self.word.ends_with([':', '-'])
    }

    fn has_move(&self) -> bool {
        self.word.len() <= LONGEST_MOVE && (self.is_move)(self.word.as_bytes())
    }

    fn is_at_end(&mut self) -> bool {
        self.tokens.peek().is_none()
    }
}
