// A script's loop of 1,000 sines in Lua, by its two arguments. The interpreter starts, compiles the script, catches an
// error that it raises, and closes, all within the function.
#include "check.h"
#include <lauxlib.h>
#include <lualib.h>
#include <stdlib.h>

enum { INPUTS = 2 };

static const char SCRIPT[] = "local amplitude, rate = ...\n"
                             "local terms, sum = {}, 0\n"
                             "for i = 1, 1000 do terms[i] = amplitude * math.sin(rate * i) / i end\n"
                             "for _, term in ipairs(terms) do sum = sum + term end\n"
                             "local _, thrown = pcall(function() error({sum * rate}) end)\n"
                             "return sum + thrown[1]\n";

static double run_script(const double *arguments) {
  lua_State *lua = luaL_newstate();
  luaL_openlibs(lua);
  if (luaL_loadstring(lua, SCRIPT) != LUA_OK)
    abort();
  for (int i = 0; i < INPUTS; i++)
    lua_pushnumber(lua, arguments[i]);
  if (lua_pcall(lua, INPUTS, 1, 0) != LUA_OK)
    abort();
  const double result = lua_tonumber(lua, -1);
  lua_close(lua);
  return result;
}

static void gradient(const double *arguments, double *by_arguments) {
  __enzyme_autodiff((void *)run_script, enzyme_dup, arguments, by_arguments);
}

int main(void) {
  const char *const names[INPUTS] = {"amplitude", "rate"};
  double arguments[INPUTS] = {1.5, 0.7};
  return check(&(Problem){run_script, gradient, INPUTS, names, .step = 1e-7, .tolerance = 1e-6}, arguments);
}
