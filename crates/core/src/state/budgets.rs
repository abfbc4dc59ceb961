//! What is spent and held of each budget.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{State, Table};
use crate::amount::Amount;
use crate::collections::Gather;
use crate::error::{Error, Result};
use crate::names::{AgentId, Name};
use crate::policy::Policy;
use crate::spelled_enum;
use crate::time::Timestamp;

const BOOKS: Table<Book> = Table::new("budget");
const HOLDS: Table<Hold> = Table::new("hold");
/// By budget, then id.
const OPEN_HOLDS: Table<Hold> = Table::new("open-hold");

/// The quota of all who have none of their own.
pub const UNASSIGNED: &str = "unassigned";

#[derive(Default, Serialize, Deserialize)]
struct Book {
    /// By quota.
    spent: BTreeMap<String, Amount>,
    /// The quotas, once a transfer has made them differ from the policy's.
    quotas: Option<BTreeMap<String, Amount>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Charge {
    pub budget: Name,
    /// The quota that pays, or `unassigned`.
    pub quota: String,
    pub amount: Amount,
}

spelled_enum! {
    pub enum HoldStatus {
        Open = "open",
        Settled = "settled",
        Released = "released",
        Expired = "expired",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Hold")]
pub struct Hold {
    pub id: String,
    pub agent: AgentId,
    #[serde(flatten)]
    pub reserved: Charge,
    pub expires: Timestamp,
    pub status: HoldStatus,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settled: Option<Amount>,
}

impl Hold {
    /// The id of the hold that event `seq` made.
    pub fn id_at(seq: u64) -> String {
        format!("h{seq}")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transfer {
    pub budget: Name,
    pub from: String,
    pub to: String,
    pub amount: Amount,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Balance {
    pub limit: Amount,
    pub spent: Amount,
    pub held: Amount,
    pub remaining: Amount,
    /// Past the limit, through a late or larger settlement, a lowered limit or observe mode.
    pub overspent: Amount,
}

impl Balance {
    fn new(limit: Amount, spent: Amount, held: Amount) -> Self {
        Self { limit, spent, held, remaining: limit.less(spent).less(held), overspent: spent.less(limit) }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Statement {
    pub name: Name,
    #[serde(flatten)]
    pub total: Balance,
    /// With `unassigned`; empty for a budget without quotas.
    pub quotas: BTreeMap<String, Balance>,
    pub holds: Vec<Hold>,
}

impl State<'_> {
    pub fn statement(&self, policy: &Policy, name: &Name, now: Timestamp) -> Result<Statement> {
        let budget = policy.budget(name)?;
        let book = self.book(name)?;
        let holds: Vec<Hold> = self.open_holds(name)?.into_iter().filter(|hold| now < hold.expires).collect();
        let limits = book.quotas.unwrap_or_else(|| declared_quotas(policy, name));
        let spent = by_quota(&limits, book.spent.iter().map(|(quota, amount)| (quota, *amount)))?;
        let held = by_quota(&limits, holds.iter().map(|hold| (&hold.reserved.quota, hold.reserved.amount)))?;
        let sum = |amounts: &BTreeMap<&str, Amount>| Amount::sum(amounts.values().copied());
        let total = Balance::new(budget.limit, sum(&spent)?, sum(&held)?);

        let rest = budget.limit.less(Amount::sum(limits.values().copied())?);
        let unassigned = (!limits.is_empty()).then_some((UNASSIGNED, rest));
        let balance = |(quota, limit): (&str, Amount)| {
            let [spent, held] = [&spent, &held].map(|all| all.get(quota).copied().unwrap_or_default());
            (quota.to_owned(), Balance::new(limit, spent, held))
        };
        let assigned = limits.iter().map(|(quota, limit)| (quota.as_str(), *limit));
        let quotas = assigned.chain(unassigned).map(balance).gather();
        Ok(Statement { name: name.clone(), total, quotas, holds })
    }

    pub fn hold(&self, id: &str) -> Result<Hold> {
        self.get(&HOLDS, &[id])?.ok_or_else(|| {
            Error::not_found(format!("there is no hold `{id}`"))
                .hint("`sameworld budget show` lists the open ones")
        })
    }

    /// Also those that are past their time and not yet marked.
    pub fn open_holds(&self, budget: &Name) -> Result<Vec<Hold>> {
        self.values(&OPEN_HOLDS, &[budget.as_str(), ""])
    }

    pub(super) fn put_hold(&mut self, hold: &Hold) -> Result<()> {
        let open_key = [hold.reserved.budget.as_str(), &hold.id];
        match hold.status {
            HoldStatus::Open => self.put(&OPEN_HOLDS, &open_key, hold)?,
            _ => self.remove(&OPEN_HOLDS, &open_key),
        }
        if let Some(amount) = hold.settled {
            self.charge(&Charge { amount, ..hold.reserved.clone() })?;
        }
        self.put(&HOLDS, &[&hold.id], hold)
    }

    pub(super) fn charge(&mut self, charge: &Charge) -> Result<()> {
        let mut book = self.book(&charge.budget)?;
        let spent = book.spent.entry(charge.quota.clone()).or_default();
        *spent = spent.plus(charge.amount)?;
        // A total that overflows is refused now, so that the budget can always be shown.
        Amount::sum(book.spent.values().copied())?;
        self.put(&BOOKS, &[charge.budget.as_str()], &book)
    }

    pub(super) fn transfer(&mut self, transfer: &Transfer) -> Result<()> {
        let mut book = self.book(&transfer.budget)?;
        let declared = declared_quotas(&self.policy()?, &transfer.budget);
        let quotas = book.quotas.get_or_insert(declared);
        if let Some(quota) = quotas.get_mut(&transfer.from) {
            *quota = quota.less(transfer.amount);
        }
        if let Some(quota) = quotas.get_mut(&transfer.to) {
            *quota = quota.plus(transfer.amount)?;
        }
        self.put(&BOOKS, &[transfer.budget.as_str()], &book)
    }

    /// Forgets what was spent and transferred. Open holds stay, since their work is still under way.
    pub(super) fn reset_budget(&mut self, name: &Name) {
        self.remove(&BOOKS, &[name.as_str()]);
    }

    /// Transfers end when a new policy changes their budget. What was spent stays spent.
    pub(super) fn drop_outdated_transfers(&mut self, new: &Policy) -> Result<()> {
        for (name, _) in
            self.policy()?.budgets.iter().filter(|(name, old)| new.budgets.get(*name) != Some(old))
        {
            self.put(&BOOKS, &[name.as_str()], &Book { quotas: None, ..self.book(name)? })?;
        }
        Ok(())
    }

    fn book(&self, name: &Name) -> Result<Book> {
        Ok(self.get(&BOOKS, &[name.as_str()])?.unwrap_or_default())
    }
}

fn declared_quotas(policy: &Policy, name: &Name) -> BTreeMap<String, Amount> {
    let quotas = policy.budgets.get(name).into_iter().flat_map(|budget| &budget.quotas);
    quotas.map(|(holder, amount)| (holder.to_string(), *amount)).gather()
}

/// What was charged to a quota that has since gone counts as [`UNASSIGNED`].
fn by_quota<'a>(
    limits: &BTreeMap<String, Amount>,
    charges: impl Iterator<Item = (&'a String, Amount)>,
) -> Result<BTreeMap<&'a str, Amount>> {
    let mut totals = BTreeMap::<&str, Amount>::new();
    for (quota, amount) in charges {
        let total = totals.entry(if limits.contains_key(quota) { quota } else { UNASSIGNED }).or_default();
        *total = total.plus(amount)?;
    }
    Ok(totals)
}
