"""Actions: what a provider does on request, before or after a change, or under `-invoke`.

An action has no object of its own, so what must outlast a run is recorded in one of three places:

| The action runs | The state says                       | From                | Until              |
|-----------------|--------------------------------------|---------------------|--------------------|
| After a write   | That it is *pending*, on the object  | The write           | It succeeds        |
| After a delete  | That it is pending, and *detached*   | The delete's intent | It succeeds        |
| Under `-invoke` | The same                             | The apply's start   | It succeeds        |
| Before a change | That it is *done*, under the address | Its success         | The change is made |

A plan invokes whatever is pending, and leaves out whatever is done.
"""
