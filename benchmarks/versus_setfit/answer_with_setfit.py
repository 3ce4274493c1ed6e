"""Answer exported episodes with SetFit. It runs in SetFit's own environment, and doesn't import fsqs.

python answer_with_setfit.py EPISODES.parquet ANSWERS.csv STEPS
"""

import json
import sys
import tempfile
import time

import pandas as pd
import setfit
from datasets import Dataset

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def main(episodes: str, out: str, steps: str) -> None:
    answers, seconds = [], {"training": 0.0, "predicting": 0.0}
    for _, episode in pd.read_parquet(episodes).groupby(["setting", "episode"]):
        support, queries = (episode[episode.role == role] for role in ("support", "query"))
        began = time.process_time()
        model = setfit.SetFitModel.from_pretrained(MODEL, device="cpu")
        examples = Dataset.from_dict({"text": list(support.text), "label": list(support.label)})
        with tempfile.TemporaryDirectory() as scratch:
            arguments = setfit.TrainingArguments(scratch, max_steps=int(steps), save_strategy="no", report_to="none")
            setfit.Trainer(model, arguments, train_dataset=examples).train()
        trained = time.process_time()
        probabilities = model.predict_proba(list(queries.text), as_numpy=True)
        labels = model.model_head.classes_[probabilities.argmax(1)]
        answers.append(queries.assign(predicted_label=labels, confidence=probabilities.max(1)))
        seconds["training"] += trained - began
        seconds["predicting"] += time.process_time() - trained
    pd.concat(answers).to_csv(out, index=False)
    print(json.dumps({"version": setfit.__version__, **seconds}))


if __name__ == "__main__":
    main(*sys.argv[1:])
