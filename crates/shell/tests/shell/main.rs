mod against_bash;
mod changes;
mod flow;
mod git;
mod notation;
mod robustness;
mod search_output;
mod shows;
