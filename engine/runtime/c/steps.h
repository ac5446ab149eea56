/* What a hook leaves on the tape for the reverse sweep: any number of steps, each with its record. */

typedef struct {
  size_t size;
  void (*reverse)(Context *, void *record);
  _Bool is_first;
} Trailer;

/* Without a function, the record only holds data for later steps. */
void *PUBLIC(add_step)(Context *context, size_t size, void (*reverse)(Context *, void *)) {
  size = (size + 7) / 8 * 8;
  char *record = PUBLIC(push)(context, size + sizeof(Trailer), 0);
  *(Trailer *)(record + size) = (Trailer){size, reverse, 0};
  return record;
}

void PUBLIC(begin_steps)(Context *context) { ((Trailer *)PUBLIC(add_step)(context, 0, NULL))->is_first = 1; }

void PUBLIC(retrace)(Context *context) {
  for (const Trailer *step; !(step = PUBLIC(pop)(context, sizeof *step, 0))->is_first;) {
    char *record = context->top -= step->size;
    if (step->reverse)
      step->reverse(context, record);
  }
}

_Noreturn void PUBLIC(stop_hook)(const char *message, const char *reason) {
  const int head = strcspn(message, "\n");
  fprintf(stderr, "%.*s%s [E406]%s\n", head, message, reason, message + head);
  abort();
}
