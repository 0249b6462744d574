//! Files of texts, which are read and written back.

use emochat_table::{Hints, Plan, Table, Writer};

pub fn in_any_format(bytes: &[u8]) -> bool {
    ["a.csv", "a.tsv", "a.json", "a.txt"].map(|name| copy(bytes, name)).contains(&true)
}

fn copy(bytes: &[u8], name: &str) -> bool {
    let Ok(table) = Table::read(bytes.to_vec(), name, &Hints::default()) else { return false };
    let plan = Plan {
        layout: table.layout,
        columns: &emochat_table::RESULT_COLUMNS,
        replaces: table.earlier_results(),
        labels: &[],
        is_file: true,
        byte_order_mark: false,
    };
    let Ok(mut writer) = Writer::new(&table, plan, std::io::sink()) else { return false };
    let _ = table.text_column(None);
    table.rows().all(|row| writer.write(&row, Default::default()).is_ok())
        && writer.finish().is_ok()
}
