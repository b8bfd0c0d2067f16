from django import template

from annotation.imports.bench.uploads import unfinished_uploads

register = template.Library()
register.filter(unfinished_uploads)
