"""What the model should know in a chat app."""

from dataclasses import dataclass

from tekne.contracts.extension import Extension
from tekne.runtime.scope import Scope


@dataclass
class ChatAppExtension(Extension):
    scope: Scope

    def instructions(self) -> str:
        from tekne.runtime.shared_files import HOW_TO_SEND

        options = self.scope.options
        where = "a group, where each message starts with [its writer]," if options.in_group else "a chat"
        return (
            f"You are in {where} on {options.source}. Keep replies short enough for a phone. {HOW_TO_SEND}"
            " Never ask for a password, key or token here."
        )


def extensions(scope: Scope) -> list[Extension]:
    is_chat_app = scope.options.address.startswith(f"{scope.options.source}:")
    return [ChatAppExtension(scope)] if is_chat_app else []
