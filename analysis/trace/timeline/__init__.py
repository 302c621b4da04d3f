"""Events laid out along time. After one pass over them, what a screen asks costs no more than the screen."""
