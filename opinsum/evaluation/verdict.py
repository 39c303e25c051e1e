"""Whether a text reads as praise, by a public sentiment classifier that the summariser never sees."""

from collections.abc import Iterable

from opinsum.evaluation.errors import MissingResourceError

CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
BATCH_SIZE = 32


class VerdictClassifier:
    """Labels each distinct text once."""

    def __init__(self) -> None:
        try:
            from transformers import AutoModelForSequenceClassification, AutoTokenizer
        except ImportError as error:
            raise MissingResourceError(
                'it needs transformers: run `pip install ".[evaluation]"` in opinsum\'s source folder'
            ) from error
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(CLASSIFIER)
            self._model = AutoModelForSequenceClassification.from_pretrained(CLASSIFIER).eval().requires_grad_(False)
        except OSError as error:
            raise MissingResourceError(
                f"it needs its classifier: run `hf download {CLASSIFIER}` while online"
            ) from error
        self._known: dict[str, bool] = {}

    def positive(self, texts: Iterable[str]) -> dict[str, bool]:
        """Whether each text is positive."""
        texts = dict.fromkeys(texts)
        fresh = sorted((text for text in texts if text not in self._known), key=len)  # like lengths need no padding
        for start in range(0, len(fresh), BATCH_SIZE):
            batch = fresh[start : start + BATCH_SIZE]
            logits = self._model(**self._tokenizer(batch, return_tensors="pt", padding=True, truncation=True)).logits
            self._known.update(zip(batch, (logits[:, 1] > logits[:, 0]).tolist(), strict=True))
        return {text: self._known[text] for text in texts}
