//! The S-expressions that scripts are written in.

/// A word, or a list in parentheses, whose word is empty.
#[derive(Clone, Default, Debug)]
pub struct Form {
    pub line: u32,
    pub word: String,
    pub list: Vec<Form>,
}

impl Form {
    /// The word, or the first word of the list.
    pub fn head(&self) -> &str {
        self.list.first().map_or(&self.word, |first| &first.word)
    }

    /// All but the first of a list.
    pub fn tail(&self) -> &[Form] {
        self.list.get(1..).unwrap_or_default()
    }

    /// What follows the head in the first member that has this head.
    pub fn clause(&self, head: &str) -> Option<&[Form]> {
        self.list.iter().find(|it| it.head() == head).map(Form::tail)
    }
}

pub fn parse(text: &str) -> Vec<Form> {
    let mut open = vec![Form::default()];
    for (text, line) in text.lines().zip(1..) {
        let code = text.split(';').next().unwrap().replace('(', " ( ").replace(')', " ) ");
        for token in code.split_whitespace() {
            let form = match token {
                "(" => {
                    open.push(Form { line, ..Form::default() });
                    continue;
                }
                ")" => open.pop().unwrap(),
                word => Form { line, word: word.to_owned(), list: Vec::new() },
            };
            open.last_mut()
                .unwrap_or_else(|| panic!("line {line} closes too much"))
                .list
                .push(form);
        }
    }
    assert!(open.len() == 1, "line {} is not closed", open[1].line);
    open.remove(0).list
}
