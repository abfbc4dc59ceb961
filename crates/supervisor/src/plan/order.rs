//! Orders nodes so that each comes after all that it needs.

use std::collections::BTreeSet;

use super::NodeId;

/// The order that stays closest to the given one, or a cycle in which each node needs the next.
pub fn dependency_order(needs: &[BTreeSet<NodeId>]) -> Result<Vec<NodeId>, Vec<NodeId>> {
    let mut order = Vec::with_capacity(needs.len());
    let mut is_placed = vec![false; needs.len()];
    let mut is_on_path = vec![false; needs.len()];
    for start in 0..needs.len() {
        // An explicit stack, because a chain may be as long as the plan.
        let mut path = vec![(start, needs[start].iter())];
        while let Some((node, rest)) = path.last_mut() {
            let node = *node;
            is_on_path[node] = true;
            match rest.find(|&&needed| !is_placed[needed]) {
                Some(&needed) if is_on_path[needed] => {
                    let nodes = path.iter().map(|(node, _)| *node);
                    return Err(nodes.skip_while(|&node| node != needed).collect());
                }
                Some(&needed) => path.push((needed, needs[needed].iter())),
                None => {
                    if !std::mem::replace(&mut is_placed[node], true) {
                        order.push(node);
                    }
                    is_on_path[node] = false;
                    path.pop();
                }
            }
        }
    }
    Ok(order)
}
