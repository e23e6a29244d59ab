//! Medians of the rounds, as Markdown. The first column is the floor, and the others give their ratio to it.

pub struct Table {
    columns: Vec<String>,
    /// For each figure, each column's values.
    rows: Vec<(String, Vec<Vec<f64>>)>,
}

impl Table {
    pub fn new(columns: Vec<String>) -> Table {
        Table { columns, rows: Vec::new() }
    }

    pub fn add(&mut self, figure: String, column: usize, value: f64) {
        let row = self.rows.iter().position(|(name, _)| *name == figure).unwrap_or_else(|| {
            self.rows.push((figure, vec![Vec::new(); self.columns.len()]));
            self.rows.len() - 1
        });
        self.rows[row].1[column].push(value);
    }

    pub fn markdown(&self) -> String {
        let mut text =
            format!("| Figure | {} |\n|---|{}\n", self.columns.join(" | "), "--:|".repeat(self.columns.len()));
        for (figure, columns) in &self.rows {
            let floor = median(&columns[0]).filter(|floor| *floor > 0.0);
            let cell = |(nth, values): (usize, &Vec<f64>)| match (median(values), floor) {
                (Some(value), Some(floor)) if nth > 0 => format!("{} ({:.2}×)", number(value), value / floor),
                (value, _) => value.map(number).unwrap_or_default(),
            };
            let cells: Vec<String> = columns.iter().enumerate().map(cell).collect();
            text += &format!("| `{figure}` | {} |\n", cells.join(" | "));
        }
        text
    }
}

pub fn median(values: &[f64]) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    Some((sorted.get(sorted.len() / 2)? + sorted[(sorted.len() - 1) / 2]) / 2.0)
}

fn number(value: f64) -> String {
    match value.round() as u64 {
        whole @ 1000.. => format!("{},{:03}", number((whole / 1000) as f64), whole % 1000),
        whole if whole >= 100 || value.fract() == 0.0 => whole.to_string(),
        10.. => format!("{value:.1}"),
        _ => format!("{value:.2}"),
    }
}
