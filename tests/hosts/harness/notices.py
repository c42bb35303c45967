"""The words by which tests recognise what dia tells a model."""

PRIMER = "dia: you are "
WARNING = "⚠"


def reminds_of_reply(request, mail):
    return any(mail["id"] in line and "owe" in line for line in request.text.splitlines())
