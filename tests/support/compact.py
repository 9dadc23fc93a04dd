"""What a scripted model writes in compact mode, and reading what it was asked."""

import json

NAMING = "Name the kind of task"


def act(**action):
    return json.dumps(action, ensure_ascii=False)


def allowed(request):
    """The actions that the request's schema lets the model write."""
    return [option["required"][0] for option in request["response_format"]["json_schema"]["schema"]["anyOf"]]
