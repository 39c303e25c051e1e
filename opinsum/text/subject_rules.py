"""What is particular to one kind of subject, such as films. It is data, saved with the model that needs it."""

from dataclasses import dataclass, field, replace
from typing import Any

from opinsum.text.sentences import Sentences

LEAST_MARKED = 0.12  # marks a sentence, in reviews of the subject


@dataclass(frozen=True)
class Cues:
    """Words that show a name's role: those that precede it, that follow it, and that follow its possessive."""

    before: str = ""
    after: str = ""
    possessed: str = ""

    @property
    def words(self) -> list[str]:
        return f"{self.before} {self.after} {self.possessed}".split()


@dataclass(frozen=True)
class SubjectRules:
    """Lists of words are strings, with spaces between. The defaults suit any subject."""

    marks: str = ""  # some reviews of such a subject use one of these words
    rival_marks: str = ""  # and fewer use these, which belong to a subject that is much like it
    topics: str = ""  # and most of their opinions are on these topics of the reader's
    maker: Cues = field(default_factory=Cues)
    chief_maker: Cues = field(default_factory=Cues)  # comes first among the makers, as a director does
    performer: Cues = field(default_factory=Cues)
    not_performer: str = ""  # a name after one of these is a place or a part
    never_names: str = ""  # job titles, which take a capital before a name
    claims: str = "best worst finest greatest year years"  # someone always says these, so they need many voices
    stock: str = "enough live up as"  # a network uses these when it has nothing to say

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "SubjectRules":
        roles = ("maker", "chief_maker", "performer")
        fields: dict[str, Any] = {name: Cues(**value) if name in roles else value for name, value in stored.items()}
        fields.pop("faults", None)  # patterns for refused phrases, which some models of format 2 hold
        return cls(**fields)

    def fitted_to(self, sentences: Sentences) -> "SubjectRules":
        """The rules for a model that learns from these sentences, which tie it to no subject but theirs."""
        is_same_subject = sentences.among(self.marks.split()).sum() > LEAST_MARKED * len(sentences)
        return self if is_same_subject else replace(self, marks="", rival_marks="", topics="")

    @property
    def roles(self) -> tuple[Cues, ...]:
        """The roles that a sentence must not confuse."""
        return self.chief_maker, self.performer
