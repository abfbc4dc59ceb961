//! Methods of one name, each with its own visibility, marks and result.

use super::Definition;

impl Definition {
    /// One definition for all of `overloads`. It has the marks that they share.
    pub fn overloaded(overloads: Vec<Self>) -> Self {
        let mut all = overloads.first().cloned().unwrap_or_default();
        if overloads.len() < 2 {
            return all;
        }
        for own in &overloads[1..] {
            all.callables.extend(own.callables.iter().cloned());
            all.raises.extend(own.raises.iter().cloned());
            all.is_public |= own.is_public;
            all.is_required |= own.is_required;
            all.is_opaque |= own.is_opaque;
            all.terms.is_override &= own.terms.is_override;
            all.visibility = all.visibility.max(own.visibility.clone());
            all.demands = &all.demands & &own.demands;
            all.promises = &all.promises & &own.promises;
            all.target = all.target.filter(|target| own.target.as_ref() == Some(target));
        }
        let unlike = overloads.iter().enumerate().filter(|(_, own)| own.is_required != all.is_required);
        all.terms.unlike_overloads = unlike.map(|(place, _)| place).collect();
        Self { overloads, ..all }
    }

    /// Itself, if it has no others.
    pub fn each_overload(&self) -> &[Self] {
        if self.overloads.is_empty() { std::slice::from_ref(self) } else { &self.overloads }
    }
}
