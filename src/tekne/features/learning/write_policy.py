"""The one way by which a model's change reaches a skill: refused, held for approval, or applied."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tekne.config.home import Home
from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.features.learning.records import Records
from tekne.features.learning.settings import WritingSettings
from tekne.features.skills.service import (
    FILE_NAME,
    Draft,
    Files,
    RevisionOrigin,
    SkillEdit,
    added_lines,
    changed_names,
    checks_of,
    document_of,
    text_of,
)
from tekne.runtime.rights import granted_to


class SkillWritePolicy(Struct, frozen=True):
    records: Records

    def draft_for(self, change: SkillEdit, person: str) -> Draft:
        """The skill that the change is to, not yet changed."""
        records = self.records
        if person and "skills" not in granted_to(records.app, person):
            raise TekneError("Skills are not written for this person.", "Leave the skills as they are.")
        records.library.refresh()
        if change.action == "create":
            return records.writer.new(change.name, change.category)
        skill = records.library.get(records.statuses.alias(change.name) or change.name)
        if not records.statuses.of(skill.name).is_for(person):
            raise TekneError(f"There is no skill `{change.name}`.", "List the skills to see.")
        self._require_unpinned(skill.name)
        return records.writer.open(skill)

    def check(self, draft: Draft) -> str:
        """Raises if the change may not be made at all. Returns the scan's caution, if it has one."""
        self._require_unpinned(draft.name)
        added = "\n".join(added_lines(draft.before, draft.files))
        secrets = self.records.app.secrets
        if secrets.holds_secret(added) or secrets.mask_in(added):
            raise TekneError("A skill may not hold a secret.", "Refer to an environment variable, as in $API_KEY.")
        if how := self.records.proposals.refusal_of(draft):
            raise TekneError(f"This same change was {how} before.", "Leave the skill as it is.")
        from tekne.safety.scan import scan_files

        names = changed_names(draft.before, draft.files)
        old, new = (scan_files({name: f[name] for name in names if name in f}) for f in (draft.before, draft.files))
        known = {(each.rule, each.text) for each in old.findings}
        finding = next((each for each in new.findings if (each.rule, each.text) not in known), None)
        if finding and finding.severity == "dangerous":
            raise TekneError(
                f"The scan refuses {finding.file}, line {finding.line}: {finding.rule}.", "Leave that out."
            )
        return f"the scan flags it ({finding.rule})" if finding else ""

    def commit(self, draft: Draft, origin: RevisionOrigin) -> list[str]:
        """Returns what happened, for the user."""
        if not draft.is_changed:
            return []
        with self.records.writer.lock:
            caution = self.check(draft)
            self._require_current(draft)
            if why := self._reason_to_hold(draft, origin) or caution:
                return [self._hold(draft, origin, why)]
            if not (why := _reason_to_hold_code(draft, origin, self.records.app.home)):
                return [self._apply(draft, origin)]
            told, prose = [], _without_new_code(draft)
            if prose.is_changed:
                told.append(self._apply(prose, origin))
                draft = replace(draft, base=self.records.revisions.head(draft.name), before=prose.files)
            return [*told, self._hold(draft, origin, why)]

    def _require_unpinned(self, name: str) -> None:
        if self.records.writer.is_pinned(name):
            raise TekneError(f"{name} is pinned, so only the user can change it.", "Tell them what you would change.")

    def _require_current(self, draft: Draft) -> None:
        if not draft.base:
            self.records.library.refresh()
            self.records.writer.new(draft.name, draft.category)
        elif self.records.writer.history_of(draft.name).id != draft.base.id:
            raise TekneError(f"{draft.name} was changed in the meantime.", "Read it again, then repeat the change.")

    def _reason_to_hold(self, draft: Draft, origin: RevisionOrigin) -> str:
        skill = self.records.library.find(draft.name) if draft.base else None
        reasons = {
            "skills.write_approval is on": self.records.app.current_config().read(WritingSettings).write_approval,
            "another agent suggested it": origin.author == "guest",
            "text that the model had read tripped the injection scan": origin.suspicious,
            f"it is a {skill.source if skill else ''} skill": skill and skill.source in ("hub", "builtin"),
            "a person wrote or edited it": skill and draft.base and (draft.base.hand_written or not skill.learned),
            "other people use it too": skill and origin.person != self.records.statuses.of(skill.name).person,
            "it removes the skill": origin.author == "review" and not draft.files,
        }
        return next((reason for reason, holds in reasons.items() if holds), "")

    def _hold(self, draft: Draft, origin: RevisionOrigin, why: str) -> str:
        number = self.records.proposals.add(draft, origin, why).id
        what = f"A change to {draft.name}" if draft.base else f"A new skill, {draft.name},"
        return f"{what} waits for approval, since {why}. See `/skills diff {number}`, then `/skills approve {number}`."

    def _apply(self, draft: Draft, origin: RevisionOrigin) -> str:
        self.records.writer.save(draft, origin)
        if not draft.files:
            return f"Deleted the skill {draft.name}. `tekne curator restore {draft.name}` brings it back."
        mark = " (after reading untrusted content)" if origin.untrusted else ""
        if not draft.base:
            return f"Learned a new skill {draft.name}{mark}: {one_line(document_of(draft.files).description, 80)}"
        verb = "Added a note to" if draft.keeps_procedure else "Updated"
        return f"{verb} the skill {draft.name}{mark}: {one_line(origin.reason, 80)}".removesuffix(": ")


def _reason_to_hold_code(draft: Draft, origin: RevisionOrigin, home: Home) -> str:
    scripts = _changed_scripts(draft)
    if origin.untrusted and (scripts or _has_new_checks(draft)):
        return "it adds a script or a check after reading untrusted content"
    return needs_approval((text_of(draft.files, name) for name in scripts if name.endswith((".sh", ".bash"))), home)


def needs_approval(shell_scripts: Iterable[str], home: Home) -> str:
    """Why, if they do. Inside a script, a destructive command would run with no question asked."""
    from tekne.safety.own_files import OwnFiles
    from tekne.safety.shell_risks import Reader

    actions = (action for text in shell_scripts for action in Reader(OwnFiles(home), Path()).script(text))
    rule = next((action.rule for action in actions if action.rule), "")
    return rule and f"its script has a command that needs approval ({rule})"


def _changed_scripts(draft: Draft) -> list[str]:
    def is_script(name: str) -> bool:
        return name.startswith("scripts/") or not name.endswith((".md", ".txt", ".json", ".csv"))

    return [name for name in changed_names(draft.before, draft.files) if name in draft.files and is_script(name)]


def _has_new_checks(draft: Draft) -> bool:
    return not set(checks_of(document_of(draft.files))) <= set(checks_of(document_of(draft.before)))


def _without_new_code(draft: Draft) -> Draft:
    held = _changed_scripts(draft)
    files: Files = {name: data for name, data in draft.files.items() if name not in held}
    prose = replace(draft, files={**files, **{name: draft.before[name] for name in held if name in draft.before}})
    if _has_new_checks(draft) and FILE_NAME in files:
        prose.set_checks(checks_of(document_of(draft.before)))
    return prose
