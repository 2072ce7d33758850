# Hands a worker its tasks in small steps, and tells it which step comes next.

from nanstats._cy.core.integers cimport Span, index_t, part_of
from nanstats._cy.threads cimport Tasks, atomic_get, claim

# A worker's share of `total` things, `step` at a time.
cdef struct TaskQueue:
    Tasks* tasks
    index_t total, task_size, step
    Span rest


cdef inline TaskQueue new_task_queue(Tasks* tasks, index_t total, index_t task_size,
                                     index_t step) noexcept nogil:
    return TaskQueue(tasks, total, task_size, step, Span(0, 0))


cdef inline void refill(TaskQueue* todo) noexcept nogil:
    cdef index_t task
    if todo.rest.count == 0 and claim(todo.tasks, &task):
        todo.rest = part_of(todo.total, todo.task_size, task)


cdef inline Span upcoming(const TaskQueue* todo) noexcept nogil:
    return Span(todo.rest.start, min(todo.step, todo.rest.count))


cdef inline bint advance(TaskQueue* todo, Span* now) noexcept nogil:
    refill(todo)
    now[0] = upcoming(todo)
    todo.rest = Span(now.start + now.count, todo.rest.count - now.count)
    # Claim early so as to know what comes next, unless other threads would go without.
    if todo.tasks.count - atomic_get(&todo.tasks.next) >= todo.tasks.call.threads:
        refill(todo)
    return now.count > 0
