"""Where each released module and name lives now. Programs and queued jobs still use the old paths.

"old.module": "new.module"            a module or a whole package moved
"module:one two": "other.module"      these names left a module, which may itself have moved
"module:old": "other.module:new"      a name changed
"""

MOVED: dict[str, str] = {}
