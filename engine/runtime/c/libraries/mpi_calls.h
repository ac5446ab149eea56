/* The arguments of a call of MPI, in C's terms, and the shadows of its buffers. */

typedef struct {
  Context *context;
  _Bool is_reverse, is_fortran;
  const char *message;
  const Argument *next;
} Call;

typedef struct {
  char *data, *shadow;
  int count;
  Handle type;
  /* Of each float, or zero if the elements carry no derivative. */
  size_t size;
  _Bool needs_shadow;
  /* As an `Argument` has them, if the memory is tagged. There is no shadow then, until it is gathered. */
  size_t tagged_lane;
  uint64_t origin;
} Buffer;

static void expect(const Call *call, _Bool condition, const char *reason) {
  if (!condition)
    PUBLIC(stop_hook)(call->message, reason);
}

static int integer(Call *call) {
  const Argument *argument = call->next++;
  return call->is_fortran ? *(const int *)argument->pointer : (int)argument->word;
}

static Handle handle(Call *call, Handle (*from_fortran)(int)) {
  if (!IS_OPEN_MPI)
    return integer(call);
  return call->is_fortran ? from_fortran(integer(call)) : call->next++->word;
}

#define INTEGER integer(call)
#define POINTER (call->next++->pointer)
#define COMMUNICATOR handle(call, MPI_Comm_f2c)
#define DATATYPE handle(call, MPI_Type_f2c)

static Buffer memory(Call *call) {
  const Argument *argument = call->next++;
  const void *in_place = IS_OPEN_MPI ? mpi_fortran_in_place_ : &MPIR_F_MPI_IN_PLACE ? MPIR_F_MPI_IN_PLACE : NULL;
  return (Buffer){.data = call->is_fortran && in_place && argument->pointer == in_place ? IN_PLACE : argument->pointer,
                  .shadow = argument->tagged_lane ? NULL : argument->shadow,
                  .tagged_lane = argument->tagged_lane,
                  .origin = (uintptr_t)argument->shadow,
                  .needs_shadow = argument->needs_shadow};
}

/* Its elements are only looked at by `typed`, because they may mean nothing on this rank. */
static Buffer buffer(Call *call) {
  Buffer buffer = memory(call);
  buffer.count = INTEGER;
  buffer.type = DATATYPE;
  return buffer;
}

static _Bool starts(const char *name, const char *start) { return !strncmp(name, start, strlen(start)); }

static _Bool keeps_derivatives(Buffer buffer) { return buffer.shadow || buffer.tagged_lane; }

static Buffer typed(const Call *call, Buffer buffer) {
  char name[LONGEST_NAME] = "";
  int size, length;
  MPI_Type_get_name(buffer.type, name, &length);
  MPI_Type_size(buffer.type, &size);
  const _Bool is_float = !strcmp(name, "MPI_DOUBLE") || !strcmp(name, "MPI_FLOAT") ||
                         !strcmp(name, "MPI_DOUBLE_PRECISION") || (starts(name, "MPI_REAL") && size <= 8);
  const _Bool is_integer = starts(name, "MPI_INT") || starts(name, "MPI_UINT") || starts(name, "MPI_LOGICAL") ||
                           starts(name, "MPI_LONG_LONG") || !strcmp(name, "MPI_LONG") || !strcmp(name, "MPI_SHORT") ||
                           (starts(name, "MPI_UNSIGNED") && size > 1) || !strcmp(name, "MPI_C_BOOL");
  expect(call, is_float || is_integer || !keeps_derivatives(buffer) || !buffer.count,
         "its buffer holds active values, and its datatype is not that of `float` or `double`");
  expect(call, !is_float || !buffer.needs_shadow || keeps_derivatives(buffer) || !buffer.count, NO_SHADOW);
  buffer.size = is_float ? size : 0;
  return buffer;
}

static Buffer resized(Buffer buffer, int count) { return buffer.count = count, buffer; }

/* The part of one rank, within a buffer for all. */
static Buffer part_of(Buffer buffer, int rank) {
  const size_t start = (size_t)rank * buffer.count * buffer.size;
  buffer.data += start;
  buffer.shadow = buffer.shadow ? buffer.shadow + start : NULL;
  return buffer;
}

static double get(const void *numbers, size_t size, size_t index) {
  return size == 4 ? ((const float *)numbers)[index] : ((const double *)numbers)[index];
}

static void set(void *numbers, size_t size, size_t index, double value) {
  if (size == 4)
    ((float *)numbers)[index] = value;
  else
    ((double *)numbers)[index] = value;
}

enum Access { READ, TAKE, WRITE, ADD };

/* Between a shadow and numbers of ours. To take is to read and leave zero. A constant has zeros, and keeps them. */
static char *access_shadow(Buffer buffer, enum Access access, char *numbers) {
  for (int index = 0; buffer.shadow && index < buffer.count; index++) {
    char *place = buffer.shadow + index * buffer.size;
    const double own = get(place, buffer.size, 0), ours = get(numbers, buffer.size, index);
    if (access <= TAKE)
      set(numbers, buffer.size, index, own);
    if (access != READ)
      set(place, buffer.size, 0, access == TAKE ? 0 : access == WRITE ? ours : own + ours);
  }
  return numbers;
}

static size_t bytes_of(Buffer buffer) { return buffer.count * buffer.size; }

static Tagged as_tagged(Buffer buffer) {
  return (Tagged){
      buffer.data, buffer.origin, buffer.tagged_lane - 1, buffer.count, 1, 1, 0, buffer.size == 4 ? SINGLE : DOUBLE, 0};
}

/* For reverse mode: gives tagged memory a dense shadow, which lasts until the reverse sweep. */
static Buffer pinned(const Call *call, Buffer buffer, _Bool is_written) {
  if (!buffer.tagged_lane || !bytes_of(buffer))
    return buffer;
  const Tagged floats = as_tagged(buffer);
  buffer.shadow = PUBLIC(gather)(call->context, &floats, 0, call->message);
  if (is_written)
    PUBLIC(scatter)(call->context, &floats, buffer.shadow);
  return buffer;
}

/* For forward mode. */
static char *read_tangents(const Call *call, Buffer buffer, char *numbers) {
  if (!buffer.tagged_lane || !bytes_of(buffer))
    return access_shadow(buffer, READ, numbers);
  const Tagged floats = as_tagged(buffer);
  char *dense = PUBLIC(gather)(call->context, &floats, 0, call->message);
  memcpy(numbers, dense, bytes_of(buffer));
  free(dense);
  return numbers;
}

static char *write_tangents(const Call *call, Buffer buffer, char *numbers) {
  const Tagged floats = as_tagged(buffer);
  if (buffer.tagged_lane && bytes_of(buffer))
    PUBLIC(scatter)(call->context, &floats, numbers);
  return access_shadow(buffer, WRITE, numbers);
}

/* Integers that are received replace whatever the tags said. */
static void write_integers(const Call *call, Buffer buffer) {
  if (!buffer.tagged_lane || buffer.size || buffer.count <= 0)
    return;
  const Tagged integers = as_tagged(buffer);
  int size;
  MPI_Type_size(buffer.type, &size);
  PUBLIC(scatter_integers)(call->context, &integers, (size_t)size * buffer.count);
}

static void give_status(const Call *call, char *statuses, int index, const Status *status) {
  const _Bool is_ignored = call->is_fortran
                               ? (int *)statuses == MPI_F_STATUS_IGNORE || (int *)statuses == MPI_F_STATUSES_IGNORE
                               : statuses == NO_STATUS;
  if (!is_ignored)
    memcpy(statuses + index * STATUS_SIZE, status, STATUS_SIZE);
}

static Handle request_at(const Call *call, const char *requests, int index) {
  if (IS_OPEN_MPI && !call->is_fortran)
    return ((const Handle *)requests)[index];
  return IS_OPEN_MPI ? MPI_Request_f2c(((const int *)requests)[index]) : (unsigned)((const int *)requests)[index];
}

static void set_request(const Call *call, char *requests, int index, Handle request) {
  if (IS_OPEN_MPI && !call->is_fortran)
    ((Handle *)requests)[index] = request;
  else
    ((int *)requests)[index] = IS_OPEN_MPI ? MPI_Request_c2f(request) : request;
}
