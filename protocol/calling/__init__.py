"""How any model is called, for solvers and graders alike. Analysis never imports this."""
