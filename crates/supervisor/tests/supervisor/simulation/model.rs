//! What docs/plans.md and docs/supervision.md promise of a run. It imports nothing of sameworld. It leaves the
//! order of work to the supervisor, and says what may never happen, which incidents must, and how it all ends.

use super::plans::{Blueprint, HUNG_TICKS, STARTUP_TICKS, Tree};

#[derive(Clone, Copy, Debug)]
pub enum Happened {
    Finished {
        node: usize,
        output: u8,
    },
    Failed(usize),
    TimedOut(usize),
    Tick {
        node: usize,
        step: Option<u64>,
    },
    /// The landed work of `node` fails the check of `owner` on the final tree.
    Broke {
        node: usize,
        owner: usize,
    },
    Reopened(usize),
    Interrupted,
    Resumed,
    Other,
}

#[derive(Clone, Debug)]
pub enum Decided {
    Start { node: usize, attempt: u32 },
    Land { node: usize, is_restored: bool },
    Stop(usize),
    Abandon(usize),
    Incident { node: usize, class: String, is_fuse: bool },
}

#[derive(Clone, Copy, Default)]
struct Node {
    attempts: u32,
    is_running: bool,
    /// Its finished work, which has yet to land.
    work: Option<u8>,
    is_called_off: bool,
    /// Something has happened that justifies another attempt.
    is_due: bool,
    is_given_up: bool,
    landed: Option<u8>,
    laps: u32,
    hangs: u32,
    breaches: u32,
    step: Option<u64>,
    frozen_ticks: u32,
}

impl Node {
    fn is_in_attempt(&self) -> bool {
        self.is_running || self.work.is_some()
    }

    fn stands(&self) -> bool {
        self.landed.is_some() && !self.is_due && !self.is_in_attempt() && !self.is_given_up
    }
}

#[derive(Clone)]
pub struct Model<'a> {
    plan: &'a Blueprint,
    nodes: Vec<Node>,
    /// The nodes whose check has failed since the last landing.
    broken: Vec<usize>,
    pub tree: Tree,
    pub spent: u32,
    pub incidents: usize,
}

impl<'a> Model<'a> {
    pub fn new(plan: &'a Blueprint) -> Self {
        let nodes = vec![Node { is_due: true, ..Node::default() }; plan.specs.len()];
        Self { plan, nodes, broken: Vec::new(), tree: Tree::new(), spent: 0, incidents: 0 }
    }

    pub fn step(&mut self, happened: Happened, decisions: &[Decided]) {
        let expected = self.incident_for(happened);
        if let Some((node, _, true)) = expected {
            self.give_up(node);
        }
        let mut reported = Vec::new();
        for decided in decisions {
            self.allow(decided);
            // A lost race or a stale result is nobody's fault, and so never gives a node up.
            match decided {
                Decided::Incident { class, is_fuse: false, .. } if class == "STALE_CASCADE" => {}
                Decided::Incident { node, class, is_fuse }
                    if class == "OSCILLATION_TRIP" && self.plan.has_circle() =>
                {
                    is_fuse.then_some(*node).into_iter().for_each(|node| self.give_up(node));
                }
                Decided::Incident { node, class, is_fuse } => {
                    reported.push((*node, class.as_str(), *is_fuse))
                }
                _ => {}
            }
        }
        assert_eq!(reported, Vec::from_iter(expected), "the incidents, on the left, are not the model's");
    }

    /// Work that needs it may be dropped.
    fn give_up(&mut self, node: usize) {
        self.nodes[node].is_given_up = true;
        let below = self.nodes.iter_mut().zip(&self.plan.specs).filter(|(_, it)| it.needs.contains(&node));
        below.for_each(|(state, _)| state.is_due |= state.is_in_attempt());
    }

    /// With whether it gives the node up.
    fn incident_for(&mut self, happened: Happened) -> Option<(usize, &'static str, bool)> {
        match happened {
            Happened::Finished { node, output } => {
                (self.nodes[node].is_running, self.nodes[node].work) = (false, Some(output));
            }
            Happened::Failed(node) | Happened::TimedOut(node) => {
                let (state, spec) = (&mut self.nodes[node], &self.plan.specs[node]);
                state.is_running = false;
                if !state.is_called_off {
                    state.laps += 1;
                    return Some(match happened {
                        Happened::Failed(_) => (node, "FALSE_COMPLETION", state.laps >= spec.laps),
                        _ => (node, "BUDGET_TRIP", state.laps >= spec.budget_laps),
                    });
                }
            }
            Happened::Tick { node, step } if !self.nodes[node].is_called_off => {
                let state = &mut self.nodes[node];
                (state.frozen_ticks, state.step) =
                    (if state.step == step { state.frozen_ticks + 1 } else { 0 }, step);
                if state.frozen_ticks == step.map_or(STARTUP_TICKS, |_| HUNG_TICKS) {
                    state.hangs += 1;
                    return Some((node, "HUNG_RESTART", state.hangs > self.plan.specs[node].hung_restarts));
                }
            }
            Happened::Broke { node, owner } => {
                self.broken.push(owner);
                self.nodes[node].breaches += 1;
                return Some((node, "FALSE_COMPLETION", false));
            }
            Happened::Reopened(node) => {
                self.nodes[node] = Node { is_given_up: false, laps: 0, hangs: 0, ..self.nodes[node] }
            }
            Happened::Interrupted => self.nodes.iter_mut().for_each(|it| it.is_due |= it.is_in_attempt()),
            // Running nodes start again and lose no lap. Finished work goes on to land.
            Happened::Resumed => {
                self.broken.clear();
                self.nodes.iter_mut().for_each(|it| it.is_due |= std::mem::take(&mut it.is_running))
            }
            Happened::Tick { .. } | Happened::Other => {}
        }
        None
    }

    fn allow(&mut self, decided: &Decided) {
        match *decided {
            Decided::Start { node, attempt } => {
                let state = self.nodes[node];
                assert!(state.is_due && !state.is_in_attempt(), "n{node} starts for no reason");
                assert!(self.may_work(node), "n{node} starts although it, or what it needs, does not stand");
                assert!(
                    self.nodes.iter().filter(|it| it.is_running).count() < self.plan.slots,
                    "no slot is free"
                );
                assert_eq!(attempt, state.attempts + 1);
                self.nodes[node] = Node {
                    attempts: attempt,
                    is_running: true,
                    is_due: false,
                    step: None,
                    frozen_ticks: 0,
                    ..state
                };
            }
            Decided::Land { node, is_restored } => {
                assert!(self.may_work(node), "n{node} lands although it, or what it needs, does not stand");
                let state = &mut self.nodes[node];
                state.work = if is_restored { state.landed } else { state.work };
                assert!(state.work.is_some() && !state.is_due, "n{node} has nothing to land");
            }
            Decided::Stop(node) => self.nodes[node].is_called_off = true,
            Decided::Abandon(node) => {
                let state = &mut self.nodes[node];
                assert!(state.is_due && !state.is_running, "the work of n{node} is dropped for no reason");
                (state.work, state.is_called_off) = (None, false);
            }
            Decided::Incident { node, .. } => {
                (self.nodes[node].is_due, self.incidents) = (true, self.incidents + 1)
            }
        }
    }

    fn may_work(&self, node: usize) -> bool {
        !self.nodes[node].is_given_up && self.plan.specs[node].needs.iter().all(|&it| self.nodes[it].stands())
    }

    /// The gate has committed a landing of `lander`, or of the supervisor, and `tree` is the result.
    pub fn commit(&mut self, lander: Option<usize>, tree: &Tree) {
        if let Some(node) = lander {
            let Node { work, attempts, breaches, .. } = self.nodes[node];
            assert!(work.is_some() && tree.get(&node) == work.as_ref(), "n{node} did not land what it made");
            self.nodes[node] = Node { attempts, breaches, landed: work, ..Node::default() };
        }
        for (node, spec) in self.plan.specs.iter().enumerate() {
            let (before, after) = (self.tree.get(&node), tree.get(&node));
            let is_withdrawn = spec.is_derived && after.is_none();
            assert!(lander == Some(node) || before == after || is_withdrawn, "the work of n{node} was lost");
            // An input that is only withdrawn may come back as it was.
            let can_tell = spec.inputs.iter().all(|input| tree.contains_key(input));
            if can_tell && (spec.is_derived || lander == Some(node)) {
                let is_current = after.is_none_or(|&it| it == self.plan.output(node, tree));
                assert!(is_current, "a commit holds a stale output of n{node}: {tree:?}");
            }
        }
        self.broken.retain(|_| lander.is_none() && self.tree == *tree);
        self.tree.clone_from(tree);
    }

    pub fn check_verified(&self, node: usize) {
        assert!(self.nodes[node].stands() && self.may_work(node), "n{node} counts as verified too early");
        assert_eq!(
            self.tree.get(&node).copied(),
            self.nodes[node].landed,
            "n{node} is verified and not in the tree"
        );
    }

    /// Whether it would get another lap if its landed work broke a check.
    pub fn could_mend(&self, node: usize) -> bool {
        let state = &self.nodes[node];
        state.stands() && self.may_work(node) && state.breaches + 1 < self.plan.specs[node].laps
    }

    pub fn given_up(&self) -> Vec<usize> {
        (0..self.nodes.len()).filter(|&node| self.nodes[node].is_given_up).collect()
    }

    pub fn landed(&self, node: usize) -> Option<u8> {
        self.nodes[node].landed
    }

    /// The status of each node at the end of a run that nobody interrupted.
    pub fn ending(&self) -> Vec<&'static str> {
        let given_up = self.given_up();
        let status = |node: usize| {
            let is_cut_off = given_up.iter().any(|it| self.plan.specs[node].needs.contains(it));
            match self.nodes[node].landed {
                _ if given_up.contains(&node) => "failed",
                None if is_cut_off => "blocked",
                Some(_) if is_cut_off || self.broken.contains(&node) => "stale",
                _ => "verified",
            }
        };
        (0..self.nodes.len()).map(status).collect()
    }

    pub fn check_final_tree(&self) {
        for (node, _) in self.ending().into_iter().enumerate().filter(|(_, status)| *status == "verified") {
            let (made, tree) = (self.plan.output(node, &self.tree), &self.tree);
            assert_eq!(
                tree.get(&node),
                Some(&made),
                "n{node} ends verified, and does not follow from {tree:?}"
            );
        }
        if self.given_up().is_empty() {
            assert_eq!(self.tree, self.plan.serial_result());
        }
    }
}
