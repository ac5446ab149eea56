// The handler through which XLA calls any kernel.

#include "xla/ffi/api/ffi.h"

#include <vector>

namespace ffi = xla::ffi;

static ffi::Error call(ffi::RemainingArgs inputs, ffi::RemainingRets outputs, int64_t entry) {
  std::vector<void *> ports;
  std::vector<int64_t> counts;
  for (size_t index = 0; index < inputs.size() + outputs.size(); index++) {
    const ffi::AnyBuffer buffer = index < inputs.size() ? *inputs.get<ffi::AnyBuffer>(index)
                                                        : **outputs.get<ffi::AnyBuffer>(index - inputs.size());
    ports.push_back(buffer.untyped_data());
    counts.push_back(buffer.element_count());
  }
  const auto enter = reinterpret_cast<const char *(*)(void *const *, const int64_t *)>(entry);
  const char *const reason = enter(ports.data(), counts.data());
  return reason ? ffi::Error::Internal(reason) : ffi::Error::Success();
}

XLA_FFI_DEFINE_HANDLER_SYMBOL(handler, call, ffi::Ffi::Bind().RemainingArgs().RemainingRets().Attr<int64_t>("entry"));
