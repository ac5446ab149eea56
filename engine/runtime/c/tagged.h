/* Floats in tagged memory, as a library's rule sees them. The steps are in elements. */
typedef struct {
  void *first;
  uint64_t origin;
  size_t lane;
  long rows, columns, down, across;
  enum Kind kind;
  /* Each element is then two floats. */
  _Bool is_complex;
} Tagged;

/* Returns a shadow for them, in columns without gaps. In reverse mode it lies on the tape, and hands its adjoints on
 * once the later steps have been reversed. In forward mode the caller frees it. */
void *PUBLIC(gather)(Context *, const Tagged *, _Bool is_shared, const char *site);
/* They have been overwritten, and such a shadow has their derivatives. */
void PUBLIC(scatter)(Context *, const Tagged *, const void *dense);
/* So many bytes from the first on have been overwritten with integers. */
void PUBLIC(scatter_integers)(Context *, const Tagged *, size_t size);
