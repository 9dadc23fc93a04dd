"""`tekne completion`"""

import click
from click.shell_completion import get_completion_class

from tekne.console.io import print_result


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish", "powershell"], case_sensitive=False))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that completes Tekne's commands in a shell.

    \b
    In ~/.bashrc or ~/.zshrc:  eval "$(tekne completion bash)"
    In config.fish:            tekne completion fish | source
    In PowerShell's $PROFILE:  tekne completion powershell | Out-String | Invoke-Expression
    """
    completer = get_completion_class(shell)
    assert completer
    print_result(completer(context.find_root().command, {}, "tekne", "_TEKNE_COMPLETE").source())
