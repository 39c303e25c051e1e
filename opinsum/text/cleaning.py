"""A review to the sentences that its writer wrote, without what a site or an owner added."""

import re

from opinsum.text.markup import plain_text
from opinsum.text.splitting import split_sentences

_OWNER = r"(?:business\ )?(?:owner|management|manager|developer|seller|host|hotel|property|company|business|team|brand)"
_REPLY = re.compile(
    rf"""
      (?<![a-z]\ )\b(?:response|reply|answer)\ (?:from|by)\ (?:the\ )?{_OWNER}\b [^\n:.]{{0,40}} (?:[:\n]|\ [-–—]\ )
    | (?-i:Response|Reply)\ from\ (?:the\ )?{_OWNER}\b [^\n:.]{{0,40}} [:\n]
    | \b(?-i:Response|Reply)\ from\ (?-i:[A-Z]) [^\n:]{{0,50}} :
    | \b{_OWNER} (?:['’]s)? \ (?:response|reply|replied|responded) (?:\ on\ [^\n:]{{4,20}})? \ ?:
    """,
    re.VERBOSE | re.IGNORECASE,
)
# Notes in brackets, anywhere in a review.
_ASIDE = re.compile(
    r"""
      [\[(] (?:(?:full|parental)\ [^\[\]()]{0,20}|this\ ) review [^\[\]()]{0,80} [\])]
    | \[(?:video(?:\ essay)?|blu-ray)\] | \(translated\ by\ \w+\) | (?<=\n)\(original\)[\s\S]*
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SCORE = r"\d+(?:\.\d)?\ ?(?:/|out\ of)\ ?(?:5|10|100)(?:\ stars?)?"
# What stands before a writer's words: a bullet, a score or a badge.
_LEAD = re.compile(
    rf"""(?:(?:
        [-*+–—·>\#✓✔☑✅★☆]++\ufe0f?(?!\d) | \d\d?\)
      | (?:rat(?:ed|ing):?\ )?{_SCORE} (?:\ ?[-–—:|.]|(?=\ (?-i:[A-Z])))
      | (?:trip\ |not\ |un)?verified(?:\ review)?\ ?\|
      | verified\ (?:purchase|buyer|customer|review|stay)\b (?:\ ?[-–—:|.]|$|(?=\ (?-i:[A-Z])))
      | (?-i:Reviewed)\ (?:in\ [\w\ ]{{2,30}}?\ )?(?:on\ )?[\w,\ ]{{5,14}}\ \d{{4}}\b\.?
      | early\ access\ review\b | product\ received\ for\ free\b
    )\s*+)++""",
    re.VERBOSE | re.IGNORECASE,
)
# Whole sentences that say nothing of the subject.
_NOTE = re.compile(
    r"""(?:
        (?:parental\ content|(?:click\ (?:here\ )?(?:for|to\ read)\ (?:the\ )?)(?:full\ )?|full)\ ?review
        (?:\ (?:in\ \w+|at\ [\w\ ]{1,30}|\[\w+\]))?
      | \w+\ (?:person|people)\ found\ this\ (?:review\ )?(?:helpful|funny) | was\ this\ (?:review\ )?helpful.{0,20}
      | (?:read|show|see)\ (?:more|less) | report\ abuse | date\ of\ (?:experience|stay|visit|travel):.{0,25}
      | (?:no\ (?:comments?|review|text)|there\ are\ no\ comments)\ (?:available|provided|given).{0,30}
      | (?:the|this)\ (?:user|guest|customer)\ did(?:n['’]t|\ not)\ (?:write|leave)\ a\ (?:review|comment).{0,40}
      | the\ media\ could\ not\ be\ loaded | your\ browser\ does\ not\ support\ html5\ video
      | this\ is\ an\ automated\ posting | the\ (?:host\ canceled\ this\ reservation|reservation\ was\ canceled).{0,30}
      | i\ (?:received|got|was\ given)\ .{0,80}\ (?:exchange|return)\ for\ .{0,40}(?:review|opinion|feedback)
      | pros | cons | likes | dislikes
    )[.:!?]*""",
    re.VERBOSE | re.IGNORECASE,
)


def own_sentences(review: str) -> list[str]:
    """Each is a verbatim part of the review, unless there was markup in it."""
    text = plain_text(review)
    lowered = text.lower()
    if ("respon" in lowered or "repl" in lowered or "answer" in lowered) and (reply := _REPLY.search(text)):
        text = text[: reply.start()]
    if "[" in text or "(" in text:
        text = _ASIDE.sub("\n\n", text)
    sentences = []
    for sentence in split_sentences(text):
        if lead := _LEAD.match(sentence):
            sentence = sentence[lead.end() :]
        if sentence and not _NOTE.fullmatch(sentence):
            sentences.append(sentence)
    return sentences


def one_line(text: str) -> str:
    return " ".join(text.split())


def clean(text: str) -> str:
    """The writer's own words, on one line."""
    return one_line(" ".join(own_sentences(text)))
