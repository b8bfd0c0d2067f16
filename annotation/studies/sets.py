from annotation.sets import set_names as set_names
