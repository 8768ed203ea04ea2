"""The built-in study kinds, by name, so that the command line can list them without importing."""

# Each module defines KIND, a StudyKind.
KIND_MODULES = {
    "elicitation": "sejxl.classical.kind",
    "dependence": "sejxl.dependence.kind",
    "review": "sejxl.ranking.kind",
}
