"""A conversation's approvals, which follow the settings and its caller's rights."""

from tekne.app.core import App
from tekne.app.options import Options
from tekne.app.rights import rights_of
from tekne.contracts.events import Notice
from tekne.contracts.text import one_line
from tekne.contracts.user import User
from tekne.people.rights import ANYONE
from tekne.safety.approvals import Approvals, Policy
from tekne.safety.settings import AllowlistSettings, ApprovalSettings


def approvals_for(app: App, options: Options, user: User | None) -> Approvals:
    def policy() -> Policy:
        config, rights = app.current_config(), rights_of(app, options.caller)
        settings = config.read(ApprovalSettings)
        if rights.is_owner:
            never_ask = options.yolo or settings.mode == "off"
            return Policy(config.read(AllowlistSettings).command_allowlist, settings.deny, never_ask)
        # What the owner has excused themselves from is not excused for others.
        return Policy(denied=settings.deny if rights.has(ANYONE) else ("*",), has_approver=rights.can_get_approval)

    def remember(rules: set[str]) -> None:
        from tekne.config.editing import update_config

        app.reload_config()
        listed = app.config.read(AllowlistSettings).command_allowlist
        update_config(app.home, {"command_allowlist": [*listed, *sorted(rules.difference(listed))]})
        app.reload_config()

    def report(action: str) -> None:
        shown = one_line(app.secrets.mask(action), 200).replace("`", "'")
        app.notifications.post(
            Notice(f"Denied for the guest {options.person}, as it needs your approval: `{shown}`", "warning")
        )

    policy()  # A mistake in these settings stops the conversation from opening, and not its first command.
    return Approvals(user, policy, remember, report, set(options.allow))
