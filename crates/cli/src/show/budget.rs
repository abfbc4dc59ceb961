//! Budgets and holds.

use sameworld_core::amount::Amount;
use sameworld_core::state::budgets::{Balance, Hold, HoldStatus, Statement};

use crate::screen::Screen;

pub fn one(screen: &mut Screen, statement: &Statement) {
    statements(screen, std::slice::from_ref(statement));
}

pub fn statements(screen: &mut Screen, statements: &[Statement]) {
    if statements.is_empty() {
        return screen.line("The policy in force has no budget.");
    }
    let mut rows = Vec::new();
    for statement in statements {
        rows.push(row(statement.name.to_string(), &statement.total));
        rows.extend(statement.quotas.iter().map(|(holder, balance)| row(format!("  {holder}"), balance)));
    }
    screen.table(["budget", "limit", "spent", "held", "remaining"], rows);
    statements.iter().flat_map(|statement| &statement.holds).for_each(|open| hold(screen, open));
}

fn row(name: String, balance: &Balance) -> [String; 5] {
    let remaining = match balance.overspent {
        Amount::ZERO => balance.remaining.to_string(),
        excess => format!("{} (overspent by {excess})", balance.remaining),
    };
    [name, balance.limit.to_string(), balance.spent.to_string(), balance.held.to_string(), remaining]
}

pub fn hold(screen: &mut Screen, hold: &Hold) {
    screen.line(hold_text(hold));
}

pub fn hold_text(hold: &Hold) -> String {
    let state = match (hold.status, hold.settled) {
        (_, Some(cost)) if cost > hold.reserved.amount => {
            format!("settled at {cost}, which is more than it held")
        }
        (_, Some(cost)) => format!("settled at {cost}"),
        (HoldStatus::Open, _) => format!("open until {}", hold.expires),
        (status, _) => status.to_string(),
    };
    let Hold { id, reserved, agent, .. } = hold;
    format!("hold {id}: {} of {} for {agent}, {state}", reserved.amount, reserved.budget)
}
