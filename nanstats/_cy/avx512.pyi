from nanstats._cy.baseline import *  # noqa: F403
