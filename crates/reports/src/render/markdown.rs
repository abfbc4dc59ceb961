//! A page that holds no time and no event's number, so that the same evidence gives the same bytes.

use std::fmt::Write;

use sameworld_core::text::{join, markdown as text};

use crate::arbitration::{Arbitration, Finding, SourceStatus, Standing};

pub fn markdown(arbitration: &Arbitration) -> Result<String, std::fmt::Error> {
    let mut page = String::new();
    writeln!(page, "# Arbitrated report: {}\n", arbitration.outcome)?;
    writeln!(page, "Tree `{}`. {}", arbitration.tree, arbitration.headline())?;
    for departure in &arbitration.departures {
        writeln!(page, "\n- {}", text(departure))?;
    }
    for &status in Standing::ALL {
        let mut findings = arbitration.with_status(status).peekable();
        if findings.peek().is_some() {
            writeln!(page, "\n## {}\n", heading(status))?;
            page += "| Id | Where | Level | Finding | Confidence | Sources |\n|---|---|---|---|---|---|\n";
        }
        findings.try_for_each(|finding| writeln!(page, "{}", row(&finding_cells(finding))))?;
    }
    writeln!(page, "\n## Reports\n\n| Source | Status | Evidence | Remarks |\n|---|---|---|---|")?;
    arbitration.reports.iter().try_for_each(|report| writeln!(page, "{}", row(&report_cells(report))))?;
    Ok(page)
}

fn heading(status: Standing) -> &'static str {
    match status {
        Standing::Confirmed => "Confirmed",
        Standing::Disputed => "Disputed: not settled until a person rules",
        Standing::Open => "Tied: not settled until a person rules",
        Standing::Refuted => "Refuted",
    }
}

fn row(cells: &[String]) -> String {
    format!("| {} |", join(cells.iter().map(|cell| text(cell)), " | "))
}

fn finding_cells(finding: &Finding) -> [String; 6] {
    let claims = finding.sources.iter().map(|claim| format!("{} {}s", claim.source, claim.stance));
    let objections = finding.disputes.iter().map(|it| format!("{} disputes: {}", it.by, it.grounds));
    [
        finding.id.clone(),
        finding.title(),
        finding.level.to_string(),
        finding.message.clone(),
        format!("{}: {}", finding.confidence, finding.reason),
        join(claims.chain(objections), "; "),
    ]
}

fn report_cells(report: &SourceStatus) -> [String; 4] {
    let evidence = report.receipt.as_ref().map(|receipt| {
        let tools = receipt.tools.iter().map(|tool| format!(", {tool}"));
        format!("{}, {}{}", receipt.strength, receipt.binding, String::from_iter(tools))
    });
    let renew = (!report.is_whole()).then(|| format!("to renew it: {}", report.renew));
    let remarks = join(report.remarks().chain(renew), "; ");
    [report.source.clone(), report.status.as_str().replace('_', " "), evidence.unwrap_or_default(), remarks]
}
