"""What `hushrules check` says of a study."""

from hushrules.base.text import counted, printable
from hushrules.collaboration.statement import collaboration_disclosure
from hushrules.collaboration.task import study_problem
from hushrules.mining.thesis.workload import study_workload, too_large
from hushrules.privacy.statement import mining_disclosure, privacy_statement
from hushrules.report.terminal import statement_text
from hushrules.study.settings import Study


def study_overview(study: Study) -> str:
    terms = sum(column.term_count for column in study.columns.values())
    lines = [
        f"Study: {study.name}",
        f"Fingerprint: {study.fingerprint()}",
        f"{counted(len(study.columns), 'column')}, {counted(terms, 'term')}. "
        f"Targets: {', '.join(study.targets)}",
        *_party_lines(study),
    ]
    if problem := too_large(study):
        lines += problem.split("\n")
    elif study.privacy.reveal == "rules":
        cost = study_workload(study, study.targets, study.mining.max_conditions)
        lines.append(f"The search takes {cost}.")
    disclosures = {"protocols.mine": mining_disclosure(study)}
    if not study_problem(study):
        command = f'protocols.collaborate (method = "{study.collaboration.method}")'
        disclosures[command] = collaboration_disclosure(study)
    names = tuple(member.name for member in study.parties)
    return "".join(printable(line) + "\n" for line in lines) + "".join(
        f"\nPRIVACY STATEMENT for python -m {command}\n"
        + statement_text(privacy_statement(disclosure, len(names) or None, names))
        for command, disclosure in disclosures.items()
    )


def _party_lines(study: Study) -> list[str]:
    if not study.parties:
        return ["No [[parties]]: it runs on one machine only."]
    from hushrules.study.certificates import (
        certificate_digest,
        certificate_problem,
        member_certificate,
    )

    lines = []
    for index, member in enumerate(study.parties):
        certificate = member_certificate(member)
        validity = f"valid until {certificate.not_valid_after_utc:%Y-%m-%d}"
        lines += [
            f"Party {index}: {member.name} at {member.address}",
            f"  certificate SHA-256 {certificate_digest(certificate)}",
            f"  {certificate_problem(member) or validity}",
        ]
    return lines
