from dataclasses import fields

from django import forms

from annotation.ratings_files.options import Options


def _optional(help_text: str) -> forms.CharField:
    return forms.CharField(required=False, max_length=200, help_text=help_text)


class RatingsForm(forms.Form):
    file = forms.FileField(label="Ratings", help_text="CSV, TSV, Excel (.xlsx) or JSON, up to 100 MB.")
    scale = _optional("The lowest and highest score, such as 1-5 or 0-100.")
    rater = _optional("The column that says who rated.")
    system = _optional("The column that says what made the audio.")
    item = _optional("The column that names the sentence or other input.")
    score = _optional("The column that holds the rating.")
    question = _optional("The column that says what was asked, if several things were.")
    path = _optional("The column of file names or URLs, if they hold the system and the item.")
    pattern = _optional(
        "How those names end, such as {system}/{item}.wav. A * stands for what does not matter."
    )
    wide = _optional("If each system has a column, how they are named: {system}, or {system}_{item}.")
    encoding = _optional("The file's text encoding, such as cp1252 or gb18030, if names come out garbled.")
    sheet = _optional("A workbook's sheet. Otherwise the first that has the columns is read.")
    test = _optional("The listening test, if the file holds several.")
    test_column = _optional("The column that names the listening test, if it is not called “test”.")
    test_set = forms.CharField(
        required=False, max_length=200, empty_value=None, help_text="Report only this test set."
    )
    all_items = forms.BooleanField(
        required=False, help_text="Compare two systems on all their items, not only those that both have."
    )

    def options(self) -> Options:
        return Options(**{field.name: self.cleaned_data[field.name] for field in fields(Options)})
