"""What a task costs the database. A bound is raised only for a query that is worth its cost in every task."""

from apps.core.worker import Worker


def test_a_plain_task_takes_a_bounded_number_of_queries(start, django_assert_max_num_queries):
    with django_assert_max_num_queries(1050):  # This counts each BEGIN and COMMIT too.
        start().deliver()


def test_an_idle_round_of_the_reconcilers_takes_about_a_query_for_each(project, django_assert_max_num_queries):
    worker = Worker(send=print)
    worker.reconcile()
    with django_assert_max_num_queries(len(worker.reconcilers)):
        worker.reconcile()
