from annotation.listening.planning.design import Design


class Full(Design):
    name = "Full"
    summary = "every rater hears every item"
    advice = (
        "Every clip gets the number of raters below. Choose this to follow a published protocol, or to "
        "trust the score of each single clip."
    )

    def rule(self) -> str:
        return f"Each clip gets {self.raters}."

    def aim(self) -> str:
        return f"The target was {self.raters} for each clip"
