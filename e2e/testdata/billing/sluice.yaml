sources:
  login: {url: "${LOGIN_URL}", tables: [members]}
  prefs: {url: "${PREFS_URL}", tables: [settings]}
  till: {url: "${TILL_URL}", tables: [orders]}
