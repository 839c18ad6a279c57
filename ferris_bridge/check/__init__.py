"""The pre-flight check of a policy: its contract, its golden samples, its walk and its margins."""
