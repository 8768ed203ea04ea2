"""Runs in Anduryl's own environment: opens files, and prints what it found in them as JSON."""

import json
import sys

import anduryl

found = []
for paths in json.load(sys.stdin):
    project = anduryl.Project()
    if len(paths) == 2:
        project.io.import_csv(paths[0], ";", paths[1], ";")
    else:
        project.io.load_file(paths[0])
    project.experts.calculate_weights(overshoot=0.1, alpha=0.0, calpower=1.0)
    found.append(
        {
            "experts": project.experts.ids,
            "items": project.items.ids,
            "answers": project.assessments.array.swapaxes(1, 2).tolist(),
            "realisations": project.items.realizations.tolist(),
            "information": project.experts.info_real.tolist(),
        }
    )
print(json.dumps(found))
