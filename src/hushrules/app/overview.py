"""What `hushrules check` says of a study."""

from hushrules.base.text import counted, joined_lines
from hushrules.collaboration.statement import collaboration_disclosure
from hushrules.collaboration.task import check_study, study_problem
from hushrules.describing.statement import describing_disclosure
from hushrules.mining.workload import cost_lines
from hushrules.privacy.statement import mining_disclosure, privacy_statement
from hushrules.report.terminal import statement_text
from hushrules.rules.hypothesis import Finding
from hushrules.study import certificates
from hushrules.study.question import cohort_texts
from hushrules.study.settings import Study
from hushrules.study.terms import column_terms


def study_overview(study: Study, job: str) -> str:
    terms = sum(column.term_count for column in study.columns.values())
    lines = [
        f"Study: {study.name}",
        f"Fingerprint: {study.fingerprint()}",
        f"{counted(len(study.columns), 'column')}, {counted(terms, 'term')}. "
        f"Targets: {', '.join(study.targets)}",
        *(f"Cohort: {criterion}" for criterion in cohort_texts(study)),
        *(
            f"Hypothesis: {Finding(h.conditions, h.target).question(column_terms(study, {}))}"
            for h in study.hypotheses
        ),
        *_party_lines(study),
    ]
    if job == "collaborate":
        check_study(study)
        disclosure = collaboration_disclosure(study)
    elif job == "describe":
        disclosure = describing_disclosure(study)
    else:
        disclosure = mining_disclosure(study)
        lines += cost_lines(study)
        if not study_problem(study):
            lines.append("For a classifier's fingerprint and statement, add --job collaborate.")
    names = tuple(member.name for member in (*study.sites, *study.parties))
    statement = privacy_statement(disclosure, len(study.parties) or None, names, len(study.sites))
    lines += ["", f"PRIVACY STATEMENT for python -m protocols.{job}"]
    return joined_lines(lines) + statement_text(statement)


def _party_lines(study: Study) -> list[str]:
    if not study.parties:
        return ["No [[parties]]: it runs on one machine only."]

    lines = []
    parties = {f"Party {i}: {p.name} at {p.address}": p for i, p in enumerate(study.parties)}
    sites = {
        f"Site {i}: {site.name}, which only dials out": site for i, site in enumerate(study.sites)
    }
    for heading, member in {**parties, **sites}.items():
        certificate = certificates.member_certificate(member)
        validity = f"valid until {certificate.not_valid_after_utc:%Y-%m-%d}"
        lines += [
            heading,
            f"  certificate SHA-256 {certificates.certificate_digest(certificate)}",
            f"  {certificates.certificate_problem(member) or validity}",
        ]
    return lines
